#pragma once

#include <set>
#include <unordered_map>

#include "actors/data_server/lock_keeper.hpp"
#include "actors/data_server/request.hpp"
#include "actors/directory.hpp"

namespace herald::actors {

/// The actor that does one-sided accesses for origins that cannot do them directly.
///
/// Requests wait in the request handler, as unexpected messages do, and under the same budget. The
/// server reads one into a buffer from its pool when that origin's turn has come, and finishes it
/// before the origin's next. Origins take turns, one request at a time.
class data_server final : public actor {
public:
  using letters = letter_list<rank_failed>;

  static constexpr std::size_t max_buffers = 16;

  data_server(board& notices, const directory& actors, peer_id self);

  // A port flattens its handler, which would make the last two hundreds of kilobytes long.
  void handle(const expose_part& message) { parts_.emplace(message.part->key, message.part); }
  void handle(const conceal_part& message);
  void handle(const drain_part& message);
  [[gnu::noinline]] void handle(const request_came& message);
  [[gnu::noinline]] void handle(const operation_done& message);
  void receive(const rank_failed& letter);

private:
  struct origin {
    std::deque<held_message*> line;
    std::map<std::uint64_t, dealings> past; ///< By a part's key. Settled ones are dropped.

    // The request in hand.
    enum class stage : std::uint8_t { none, reading, stalled, transferring } now = stage::none;
    peer_id peer;
    envelope label;
    std::unique_ptr<request_buffer> buffer;
    std::vector<std::byte> oversize; ///< Takes the place of the buffer's, for a long layout.
    std::optional<access_request> request;
    outcome admission;
    const exposure* part = nullptr; ///< Set while the request may touch it.
    operation transfer;
  };

  /// Somebody waits until these origins have finished the requests that they have in hand.
  struct drain {
    operation* receipt;
    std::set<const origin*> origins;
  };

  void resume() override;
  void give_turns();
  void admit(origin& from);
  void serve(origin& from);
  void serve_put(origin& from);
  void serve_update(origin& from);
  void start_transfer(origin& from, action kind, const memory::buffer& data, const envelope& label);
  void answer(origin& from, const memory::buffer& fetched = {});
  void send_empty(const return_address& to, const int* culprit = nullptr);
  void return_buffer(origin& from);
  void finish(origin& from);

  static return_address return_address_of(const origin& from);
  static dealings& dealings_of(origin& from) { return from.past[from.request->head().key]; }

  const directory& actors_;
  const peer_id self_;
  std::unordered_map<std::uint64_t, const exposure*> parts_;
  transport::peer_table<origin> origins_;
  std::deque<origin*> due_;      ///< Those with a request waiting and none in hand.
  std::vector<origin*> stalled_; ///< Those whose update has found its lock taken.
  std::size_t in_hand_ = 0;
  std::vector<std::unique_ptr<request_buffer>> spare_buffers_;
  std::size_t buffers_out_ = 0;
  std::vector<drain> drains_;
  lock_keeper locks_;
  std::set<int> culprits_; ///< The ranks that answers have named, which must outlast those.

  /// Sends with no data of their own, which nothing here waits for. They are used again.
  std::deque<operation> empties_;
  std::vector<operation*> spare_empties_;

  memory::counter served_;
  memory::counter refused_;
  memory::counter waiting_;
  memory::counter shown_buffers_;
  memory::counter lock_waiters_;
};

} // namespace herald::actors
