#pragma once

#include <set>

#include "actors/kernel/port.hpp"
#include "actors/operations/operation.hpp"

namespace herald::actors {

/// Gives one actor's operations back to their owners, tells their listeners, and keeps their
/// deadlines.
class notifier {
public:
  explicit notifier(actor& owner) : owner_(owner) {}

  /// Drops one of an operation's holds. After the last one it belongs to its owner again.
  [[gnu::always_inline]] void release(operation& target) {
    if (--target.holds != 0) return;
    if (target.reply_to != nullptr || target.listeners != nullptr || target.has_deadline)
      return complete_and_tell(target);
    target.done.store(true, std::memory_order_release);
  }

  void release(operation& target, outcome result) {
    target.result = result;
    release(target);
  }

  void release(operation& target, const peer_failure& failure) {
    target.failure = &failure;
    release(target, failure.kind);
  }

  /// Has `start` set off an operation of the actor's own. Returns true if it has ended within that
  /// call. Only otherwise is its `reply_to` told.
  template <class Start>
  static bool ends_within(operation& work, Start start) {
    work.begin();
    ++work.holds;
    start();
    return --work.holds == 0;
  }

  /// Like `release`, this may be the last touch of the operation.
  static void end_command(operation& target);

  static void watch(operation& target, completion& listener);
  static void recall(operation& target, const completion* listener);

  void set_deadline(operation& target, time_point when);

  /// Returns an operation whose deadline has passed. If there is none, sets the alarm for the next.
  operation* take_overdue(time_point now);

private:
  [[gnu::noinline]] void complete_and_tell(operation& target);
  void forget_deadline(operation& target);

  actor& owner_;
  std::set<std::pair<time_point, operation*>> deadlines_;
};

} // namespace herald::actors
