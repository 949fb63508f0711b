#pragma once

#include <set>

#include "actors/completion/inbox.hpp"
#include "actors/directory.hpp"
#include "actors/progress_engine/watch_set.hpp"

namespace herald::actors {

/// The time, and the means to get an `alarm_rang` later.
struct alarm_clock {
  clock time;
  const watch_set* watches;
};

/// Gives operations back to their owners, tells their listeners, and keeps their deadlines.
class notifier {
public:
  notifier(actor& owner, const alarm_clock& alarm) : owner_(owner), alarm_(alarm) {}

  [[gnu::always_inline]] void complete(operation& target) {
    if (target.reply_to != nullptr || target.listeners != nullptr || target.has_deadline)
      return complete_and_tell(target);
    target.done.store(true, std::memory_order_release);
  }

  /// Like `complete`, this may be the last touch of the operation.
  static void end_errand(operation& target);

  static void watch(operation& target, completion& listener);
  static void recall(operation& target, const completion* listener);

  void set_deadline(operation& target, time_point when);

  /// Returns an operation whose deadline has passed. If there is none, sets the alarm for the next.
  operation* take_overdue();

private:
  [[gnu::noinline]] void complete_and_tell(operation& target);
  void forget_deadline(operation& target);
  void set_alarm(time_point when);

  actor& owner_;
  alarm_clock alarm_;
  std::set<std::pair<time_point, operation*>> deadlines_;

  /// The alarm is only ever brought forward, so deadlines that are met cost no system call.
  time_point alarm_at_ = never;
};

} // namespace herald::actors
