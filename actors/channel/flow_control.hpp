#pragma once

#include <deque>

#include "actors/channel/channel.hpp"

namespace herald::actors {

/// Bounds the memory that one protocol's messages can take at their receiver.
///
/// A sender pays for each message with credit. The receiver tops that up as long as its budget
/// allows, and gets the cost back when it has dealt with the message. A sender that runs out asks.
/// If it is turned down, it hears again once there is room. Control frames cost nothing.
class flow_control {
public:
  flow_control(const kernel& shared, actor_set owner, channel& frames, const budget& funds)
      : kernel_(shared),
        owner_(owner),
        channel_(frames),
        budget_(funds),
        settle_above_(funds.slack()) {}

  // The sender's side.

  static bool try_pay(link& to, std::int64_t cost) {
    const std::int64_t left = to.credit - cost;
    if (left >= 0) [[likely]]
      to.credit = left;
    return left >= 0;
  }

  /// Unless it has been asked already, or has refused. `protocol::on_credit` follows.
  void ask(link& to, std::int64_t need);
  void on_credit(link& from, std::uint64_t bytes);

  /// How many answers are awaited.
  std::size_t asked() const { return asked_; }

  // The receiver's side.

  /// Notes that a message has come, and tops its sender up before it has to ask.
  void charge(link& from, std::int64_t cost) {
    from.debt.credit -= cost;
    if (budget::runs_low(from.debt) && !from.was_denied) [[unlikely]]
      grant(from, 0);
  }

  /// Notes that a message takes no memory any more.
  void release(std::int64_t cost) {
    released_ += cost;
    if (released_ >= settle_above_) [[unlikely]]
      settle();
  }

  void on_request(link& from, std::uint64_t need);

  /// For an actor that shares its budget. The others schedule it when they have made room.
  void resume() {
    if (!denied_.empty()) settle();
  }

  /// `with` is null if this protocol has had nothing to do with the peer.
  void on_peer_lost(link* with, bool is_rank);

private:
  [[gnu::noinline]] bool grant(link& to, std::int64_t need);
  [[gnu::noinline]] void settle();
  void give_back();
  void send_credit(link& to, std::int64_t bytes);

  const kernel& kernel_;
  const actor_set owner_;
  channel& channel_;
  const budget budget_;
  std::int64_t released_ = 0; ///< Not yet given back to the budget, which other threads share.
  std::int64_t settle_above_; ///< 0 while a sender waits to hear of room.
  std::size_t asked_ = 0;
  std::deque<link*> denied_;
};

} // namespace herald::actors
