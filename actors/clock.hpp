#pragma once

#include <chrono>

namespace herald::actors {

using duration = std::chrono::steady_clock::duration;
using time_point = std::chrono::steady_clock::time_point;

inline constexpr time_point never = time_point::max();

/// Where the core reads the time. Tests and simulations bring their own.
struct clock {
  time_point (*read)(void* context) = [](void*) { return std::chrono::steady_clock::now(); };
  void* context = nullptr;

  time_point now() const { return read(context); }
};

} // namespace herald::actors
