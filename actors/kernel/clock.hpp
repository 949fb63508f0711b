#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace herald::actors {

using duration = std::chrono::steady_clock::duration;
using time_point = std::chrono::steady_clock::time_point;

inline constexpr time_point never = time_point::max();

inline std::int64_t nanoseconds_of(duration span) {
  return std::chrono::nanoseconds(span).count();
}
inline std::int64_t nanoseconds_of(time_point moment) {
  return nanoseconds_of(moment.time_since_epoch());
}

/// The steady clock as of the kernel's last tick, which is far cheaper to read.
inline time_point last_tick(void* /*context*/) {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return time_point(std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec));
}

/// Where the core reads the time. Tests and simulations bring their own.
struct clock {
  time_point (*read)(void* context) = [](void*) { return std::chrono::steady_clock::now(); };
  void* context = nullptr;
  time_point (*read_roughly)(void* context) = last_tick;

  /// If set, takes the place of the kernel's timer. Its owner then calls `ring_alarms`.
  void (*set_alarm)(void* context, time_point when) = nullptr;

  time_point now() const { return read(context); }

  /// May be a few milliseconds behind.
  time_point roughly_now() const { return read_roughly(context); }
};

} // namespace herald::actors
