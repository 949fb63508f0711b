#pragma once

#include <chrono>

#include "memory/os/wakeups.hpp"

namespace herald::transport::shm {

/// Says when to try again during a shortage, since no event tells that one has passed. The pauses
/// grow while it lasts.
class retry_timer {
public:
  /// Makes `fd` readable after a pause.
  void set() {
    if (std::exchange(is_set_, true)) return;
    const auto now = std::chrono::steady_clock::now();
    pause_ = now - expired_at_ > longest ? shortest : std::min(2 * pause_, longest);
    memory::set_timer(timer_, pause_);
  }

  void note_expiry() {
    is_set_ = false;
    expired_at_ = std::chrono::steady_clock::now();
  }

  int fd() const { return timer_.get(); }

private:
  static constexpr std::chrono::milliseconds shortest{1};
  static constexpr std::chrono::milliseconds longest{50};

  memory::descriptor timer_ = memory::new_timer();
  std::chrono::milliseconds pause_ = shortest;
  std::chrono::steady_clock::time_point expired_at_;
  bool is_set_ = false;
};

} // namespace herald::transport::shm
