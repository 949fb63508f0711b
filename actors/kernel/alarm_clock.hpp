#pragma once

#include <array>
#include <cstdint>
#include <mutex>

#include "actors/kernel/clock.hpp"
#include "memory/os/wakeups.hpp"

namespace herald::actors {

/// Keeps each actor's next alarm, on one timer descriptor. Any thread may call it.
class alarm_clock {
public:
  explicit alarm_clock(const clock& time) : clock_(time) { due_.fill(never); }

  /// Becomes readable when `take_due` should be called.
  const memory::descriptor& timer() const { return timer_; }

  void set(unsigned actor_index, time_point when) {
    const std::scoped_lock lock(mutex_);
    due_[actor_index] = when;
    if (when < timer_at_) set_timer(when);
  }

  /// Returns a bit for each actor whose time has come, and sets the timer for the others.
  std::uint32_t take_due() {
    const std::scoped_lock lock(mutex_);
    const time_point now = clock_.now();
    std::uint32_t taken = 0;
    timer_at_ = never;
    for (unsigned index = 0; index < due_.size(); ++index) {
      if (due_[index] <= now) {
        taken |= 1U << index;
        due_[index] = never;
      }
      timer_at_ = std::min(timer_at_, due_[index]);
    }
    if (timer_at_ != never) set_timer(timer_at_);
    return taken;
  }

private:
  void set_timer(time_point when) {
    timer_at_ = when;
    if (clock_.set_alarm != nullptr) return clock_.set_alarm(clock_.context, when);
    const time_point now = clock_.now();
    memory::set_timer(timer_, std::max(when, now) - now);
  }

  const clock clock_;
  const memory::descriptor timer_ = memory::new_timer();
  std::mutex mutex_;
  std::array<time_point, 32> due_{};
  time_point timer_at_ = never;
};

} // namespace herald::actors
