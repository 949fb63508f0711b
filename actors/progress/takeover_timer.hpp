#pragma once

#include <atomic>

#include "actors/kernel/clock.hpp"
#include "actors/network/watch_set.hpp"

namespace herald::actors {

/// Wakes the runtime's thread some time after the callers have left transfers unfinished.
///
/// The delay is no guard against lost wake-ups. It spares a program that comes straight back, as
/// most do, the cost of a thread switch for each transfer. While callers keep waiting, they move
/// the transfers themselves, so they put the timer off. Any thread may call it.
class takeover_timer {
public:
  takeover_timer(watch_set& watches, const clock& time, duration delay)
      : watches_(watches), clock_(time), delay_(delay) {}

  [[gnu::noinline]] void set() {
    const bool was_set = is_set_ || is_set_.exchange(true);
    if (was_set && !has_waited_.load(std::memory_order_relaxed)) return;
    has_waited_.store(false, std::memory_order_relaxed);
    const time_point now = clock_.now();
    if (was_set && now - set_at_.load(std::memory_order_relaxed) < delay_ / 2) return;
    set_at_.store(now, std::memory_order_relaxed);
    watches_.wake_background_after(delay_);
    if (was_set) was_put_off_.store(true, std::memory_order_relaxed);
  }

  /// For the runtime's thread, whatever has woken it.
  void note_takeover() { is_set_ = false; }

  /// For the end of each wait. Returns true, once, if the timer has been put off. The caller then
  /// wakes the peers that the runtime's thread would have.
  bool note_wait(bool has_moved_transfers) {
    has_waited_.store(has_moved_transfers, std::memory_order_relaxed);
    return was_put_off_.load(std::memory_order_relaxed) && was_put_off_.exchange(false);
  }

private:
  watch_set& watches_;
  const clock& clock_;
  const duration delay_;
  std::atomic<bool> is_set_{false};
  std::atomic<bool> has_waited_{false}; ///< A caller has, since `set` was last called.
  std::atomic<bool> was_put_off_{false};
  std::atomic<time_point> set_at_{};
};

} // namespace herald::actors
