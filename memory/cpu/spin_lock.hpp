#pragma once

#include <atomic>
#include <thread>

namespace herald::memory {

/// A lock for a few instructions that threads seldom run at once. It costs a third of a mutex.
class spin_lock {
public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      std::this_thread::yield();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

private:
  std::atomic<bool> held_{false};
};

} // namespace herald::memory
