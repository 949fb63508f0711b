#pragma once

#include <atomic>

#include "actors/kernel/clock.hpp"

namespace herald::actors {

/// Tells when one caller's waits follow each other so closely that it can be left to poll for the
/// threads that sleep. Any thread may call it. Those that race at worst lose a count.
class wait_streaks {
public:
  /// `takeover` is how long sleepers are left alone if the caller does not come back.
  explicit wait_streaks(duration takeover) : takeover_(takeover) {}

  void note_sleeper(time_point waiting_since) {
    if (waiting_since > newest_sleepers_start_.load()) newest_sleepers_start_ = waiting_since;
  }

  /// For the end of each wait beside sleepers. Returns true when `expects_caller` is to be asked,
  /// so that the clock is seldom read.
  bool count_wait() {
    const unsigned count = waits_.load(std::memory_order_relaxed) + 1;
    waits_.store(count, std::memory_order_relaxed);
    return count % waits_of_a_streak == 0;
  }

  bool expects_caller(time_point now) {
    return now - asked_at_.exchange(now) <= longest_streak &&
           now - newest_sleepers_start_.load() >= takeovers_per_old_wait * takeover_;
  }

private:
  // A caller is expected back once so many of its waits have ended in so long.
  static constexpr unsigned waits_of_a_streak = 32;
  static constexpr duration longest_streak = std::chrono::microseconds(300);

  /// Sleepers are left to the caller only if its not coming back would add this part to their
  /// waits.
  static constexpr int takeovers_per_old_wait = 16;

  const duration takeover_;
  std::atomic<unsigned> waits_{0};
  std::atomic<time_point> asked_at_{};
  std::atomic<time_point> newest_sleepers_start_{};
};

} // namespace herald::actors
