#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "actors/kernel/chain.hpp"
#include "actors/kernel/clock.hpp"
#include "actors/operations/envelope.hpp"
#include "actors/operations/outcome.hpp"
#include "memory/layout/buffer.hpp"

namespace herald::actors {

template <class Message>
class port;
class completion;
struct communicator;
struct held_message;
struct operation;

struct operation_done {
  operation* target;
};

enum class action : std::uint8_t {
  send,
  send_urgent,      ///< Wakes its receiver's runtime if the sender has to wait for an answer.
  send_synchronous, ///< Completes only once a receive has matched it.
  receive,
  probe,     ///< Describes the next match, and leaves it.
  try_probe, ///< The same, without waiting for one.
  claim,     ///< Takes the next match out of matching, for a later `receive_claimed`.
  try_claim,
  receive_claimed,
  drain,   ///< Completes once the sends that `match` accepts by context have matched and left.
  pause,   ///< Matches nothing, and completes at its deadline.
  receipt, ///< Stands for other work. See receipt.hpp.

  // The rpc actor's. These are about a call,
  call,
  read_item,
  write_item,
  close_stream,
  discard_items,
  await_cancellation,

  close_dialer,

  // and these about a server.
  accept_call,
  drain_calls,
  remove_server,
};

/// Which failures of a communicator's other members end an operation.
enum class failure_scope : std::uint8_t {
  peer_only,
  wildcard,   ///< Any that has not been acknowledged.
  collective, ///< Any for which its peer has given up the communicator's collectives.
};

/// One transfer. Its owner provides the memory, so that starting it allocates nothing, and keeps it
/// in place and untouched from its start until it is `settled`.
///
/// A field with no default value is written before it is read: clearing them all is measurable.
struct operation {
  // What to do.
  peer_id peer;  ///< Unused when receiving from any source.
  pattern match; ///< A send's envelope, or what a receive accepts.
  memory::buffer data;
  const port<operation_done>* reply_to = nullptr; ///< If set, it is told instead of `done`.
  void* reply_context; ///< A receipt's schedule, or what rpc work is about.
  action kind = action::send;

  /// A receive with no buffer gets one that fits its message. Its owner must `delete[]` it.
  bool fits_message = false;
  failure_scope scope = failure_scope::peer_only; ///< The others need `comm`.

  // What happened.
  outcome result = outcome::success;
  std::int32_t source;
  std::uint64_t bits;
  std::uint64_t size; ///< Of the whole message that was matched.
  const peer_failure* failure;
  union {
    held_message* claimed;
    const communicator* comm;
  };
  std::atomic<bool> done{true};

  /// How many commands about it, such as cancellations, its actor has yet to finish with.
  std::atomic<std::uint16_t> commands{0};
  bool expired = false; ///< Its deadline came while it was pending.

  // Its actor's own.
  enum class stage : std::uint8_t { idle, posted, awaiting_credit, sent, withdrawing } progress;
  bool has_deadline = false;
  std::uint8_t holds;              ///< How many things must still happen before it completes.
  completion* listeners = nullptr; ///< They go to their queues once the operation has settled.
  time_point deadline;
  std::uint64_t number; ///< A receive's place in posting order; a message's on its link.
  std::uint64_t moved;
  time_point queued_at;
  std::array<chain_link<operation>, 2> links; ///< The second is for a hashed receive's age.

  /// For its actor, as that takes it on.
  void begin() {
    result = outcome::success;
    failure = nullptr;
    progress = stage::idle;
    holds = 1;
  }

  bool settled() const { return done && commands == 0; }
  bool is_send() const { return kind <= action::send_synchronous; }
  std::size_t bytes_received() const { return std::min<std::size_t>(size, data.size); }
};

} // namespace herald::actors
