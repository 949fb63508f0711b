#pragma once

#include <deque>

#include "actors/channel/channel.hpp"

namespace herald::actors {

/// Bounds the memory that one protocol's messages can take at their receiver.
///
/// A sender pays for each message with credit. The receiver tops that up as long as its budget
/// allows, and gets the cost back when it has dealt with the message. A sender that runs out asks.
/// If it is turned down, it hears again once there is room. Control frames cost nothing.
///
/// A sender's window doubles with each grant. Once the pool is used up, it grows only by recalling
/// the credit of senders that take far longer to use theirs.
class flow_control {
public:
  flow_control(const kernel& shared, actor_set owner, channel& frames, const budget& funds)
      : kernel_(shared),
        owner_(owner),
        channel_(frames),
        budget_(funds),
        settle_above_(funds.slack()) {}

  /// Takes a `need_credit` or a `credit` frame. Returns true if that has answered or added to what
  /// this side may send.
  bool on_frame(link& from, const frame::header& header);

  // The sender's side.

  static bool try_pay(link& to, std::int64_t cost) {
    const std::int64_t left = to.credit - cost;
    if (left >= 0) [[likely]]
      to.credit = left;
    return left >= 0;
  }

  /// Unless it has been asked already, or has refused. `protocol::on_credit` follows.
  void ask(link& to, std::int64_t need);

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

  /// These count what a client's messages take, beside the two above.
  static void hold(link& from, std::int64_t cost) { from.debt.held += cost; }
  void let_go(link& from, std::int64_t cost) {
    from.debt.held -= cost;
    if (from.was_capped && from.debt.held <= from.debt.max_held / 2) [[unlikely]]
      lift_cap(from);
  }

  /// For an actor that shares its budget. The others schedule it when they have made room.
  void resume() {
    if (!denied_.empty()) settle();
  }

  /// `with` is null if this protocol has had nothing to do with the peer.
  void on_peer_lost(link* with, bool is_rank);

private:
  /// A frame's number. With `recall`, a `credit` frame's value is what the sender may keep. The
  /// answer is a `need_credit` frame whose value is what it gives back.
  enum purpose : std::uint64_t { plain, recall };

  void on_credit(link& from, std::uint64_t bytes);
  void on_recall(link& from, std::uint64_t kept);
  void on_request(link& from, std::uint64_t need);
  void on_return(link& from, std::uint64_t bytes);
  [[gnu::noinline]] void lift_cap(link& client);
  void widen(link& to);
  void narrow(link& to);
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
  chain<link> widened_;      ///< In the order of their latest grants.
  std::int64_t pooled_ = 0;  ///< What their windows take of the pool.
  std::int64_t granted_ = 0; ///< In all. It is the clock by which senders are idle.
};

} // namespace herald::actors
