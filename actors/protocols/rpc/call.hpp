#pragma once

// The records of calls, which the rpc actor shares with the threads that make and serve them. Those
// touch only the fields that say so.

#include <atomic>
#include <list>
#include <memory>
#include <optional>

#include <boost/container/small_vector.hpp>
#include <boost/intrusive_ptr.hpp>

#include "actors/protocols/rpc/status.hpp"
#include "actors/protocols/rpc/wire.hpp"
#include "memory/pools/recycler.hpp"

namespace herald::actors::rpc {

class dialer;
class handler_metrics;
class server;
struct fetch;
struct handler_slot;
struct lane;
struct peer;

/// Data to send, with what keeps it alive. `dispose` may run under a turn.
struct owned_data {
  struct disposer {
    void operator()(void* owner) const { dispose(owner, context); }

    void (*dispose)(void* owner, void* context);
    void* context;
  };

  static owned_data copy_of(std::span<const std::byte> bytes) {
    if (bytes.empty()) return {};
    auto* const copy = new std::byte[bytes.size()];
    std::memcpy(copy, bytes.data(), bytes.size());
    return {{copy, bytes.size()},
            {copy, {[](void* owner, void*) { delete[] static_cast<std::byte*>(owner); }, nullptr}}};
  }
  static owned_data copy_of(std::string_view text) {
    return copy_of(std::as_bytes(std::span(text)));
  }

  std::span<const std::byte> bytes{};
  std::unique_ptr<void, disposer> owner{nullptr, {nullptr, nullptr}};
};

/// A request, a reply or an item that has come, though its data may still be at its sender.
struct incoming_message {
  bool is_whole() const { return !waiting; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data.get()), size}; }

  std::unique_ptr<std::byte[]> data;
  std::size_t size = 0;

  // The rest is for `transfers`, which has to release it.
  std::shared_ptr<peer> sender{}; ///< Only for an item, whose call may move to another connection.
  std::unique_ptr<wire::announcement> waiting{};
  fetch* fetching = nullptr;
  std::int64_t credit_cost = 0;
  std::size_t header_bytes = 0;
  std::size_t argument_bytes = 0;
};

/// One end's state of a call's items. `streams` works on it.
struct stream {
  struct unsent_item {
    owned_data data;
    operation* write; ///< Null for the mark that no more follow.
  };

  std::list<incoming_message> arrived;
  chain<operation> readers;
  std::int64_t allowance = 0; ///< What the other end may still send.
  std::int64_t consumed = 0;  ///< What this end has read and not yet given back.
  bool discards = false;      ///< Nobody will read any more.
  bool has_all = false;       ///< The other end has said that no more follow.

  std::list<unsent_item> unsent;
  std::size_t unsent_bytes = 0;
  std::int64_t window = 0;
  bool has_sent = false;
  bool is_closed = false; ///< For writing.

  std::optional<ending> end; ///< Of the call.
};

struct call {
  explicit call(bool incoming) : is_incoming(incoming) {}
  call(const call&) = delete;
  call& operator=(const call&) = delete;
  virtual ~call() = default;

  // NOLINTNEXTLINE(misc-new-delete-overloads): sized.
  static void* operator new(std::size_t bytes) { return memory::recycler::take(bytes); }
  static void operator delete(void* block, std::size_t bytes) {
    memory::recycler::give(block, bytes);
  }

  bool has(wire::flag which) const { return (flags & which) != 0; }

  friend void intrusive_ptr_add_ref(call* target) {
    target->references.fetch_add(1, std::memory_order_relaxed);
  }
  friend void intrusive_ptr_release(call* target) {
    if (target->references.load(std::memory_order_acquire) == 1 || --target->references == 0)
      delete target;
  }

  std::atomic<std::uint32_t> references{1};

  // These never change once both sides can see them.
  const bool is_incoming;
  std::uint8_t flags = 0;
  std::uint32_t callers_rank = 0;
  int other_rank = 0; ///< The source of the messages that this end gets.
  std::uint64_t context = 0;
  std::string name;
  std::string metadata;
  wire::options extras;

  // The actor's.
  std::shared_ptr<peer> remote; ///< Of an incoming call it never changes.
  std::uint64_t id = 0;
  std::unique_ptr<stream> items;
  bool awaits_credit = false;
  std::array<chain_link<call>, 1> links{}; ///< Among those that do.
};

/// Memory that a caller lets the handler read or write.
struct lent_region {
  std::span<std::byte> bytes;
  owned_data keeper;
};

struct outgoing_call;

/// A call to this runtime. The thread that has accepted it takes `arguments.data`, sets `answer`
/// and `reply`, and sends exactly one `finish_call`. It may use the record until then, and
/// afterwards if it holds a reference.
struct incoming_call final : call {
  enum class stage : std::uint8_t {
    early,     ///< It has no server yet.
    waiting,   ///< For its turn, or for its arguments.
    running,   ///< Its handler has it, even if it has been cancelled.
    orphaned,  ///< The same, but its server has gone.
    finishing, ///< Its reply waits behind its items.
    over,
  };

  incoming_call() : call(true) {}

  incoming_message arguments;
  const handler_slot* handler = nullptr;
  status answer = status::ok;
  owned_data reply;

  // Any thread may read these.
  std::atomic<time_point> deadline{never};
  std::atomic<status> cancellation{status::ok};
  std::atomic<bool> caller_has_left{false};

  /// Its arguments wait in an executor, and so count even if its caller leaves. Any thread sets it.
  std::atomic<bool> is_queued{false};

  // The actor's.
  stage now = stage::early;
  std::uint8_t cut = 0;
  bool is_in_line = false;
  bool is_answered = false;
  server* home = nullptr;
  lane* place = nullptr;
  handler_metrics* metrics = nullptr;
  time_point arrived_at;
  time_point started_at;
  std::shared_ptr<lent_region> region;              ///< For a `region_access`.
  chain<operation> watchers;                        ///< They wait for its cancellation.
  chain<outgoing_call> children;                    ///< The calls that end with it.
  std::array<chain_link<incoming_call>, 1> links{}; ///< In its lane, or among the early ones.
};

/// A call from this runtime. Its maker fills in the first fields, and then leaves it to the actor.
struct outgoing_call final : call {
  outgoing_call() : call(false) {}

  std::span<const std::byte> arguments() const {
    return large_arguments.owner ? large_arguments.bytes
                                 : std::span(small_arguments.data(), small_arguments.size());
  }

  boost::container::small_vector<std::byte, 128> small_arguments;
  owned_data large_arguments;
  time_point deadline = never;
  std::shared_ptr<dialer> route; ///< If it is not set, the operation names the peer.
  std::shared_ptr<lent_region> region;
  boost::intrusive_ptr<incoming_call> parent;

  // The actor's.
  operation* result = nullptr; ///< Null once its owner has been told of the end.
  incoming_message reply;
  bool is_sent = false;
  bool is_answered = false;
  bool has_been_retried = false;
  unsigned transfers_out = 0; ///< Those that use its arguments.
  time_point sent_at;
  time_point retry_until;
  std::array<chain_link<outgoing_call>, 1> links{}; ///< Among its parent's children.
};

template <class Call>
using call_ptr = boost::intrusive_ptr<Call>;

/// Gives an operation of a call's back to its owner.
void conclude(notifier& completions, operation& work, const ending& how);
void deliver(notifier& completions, operation& work, incoming_message& message, int source);

} // namespace herald::actors::rpc
