#include "memory/cpu/thread_fence.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace herald::memory {
namespace {

/// A processor drains its store buffer by itself within microseconds, and before it runs another
/// thread. This is a thousand times as long.
constexpr std::chrono::milliseconds drain_time(5);

bool membarrier(membarrier_cmd command) {
  return ::syscall(SYS_membarrier, command, 0, 0) == 0;
}

} // namespace

bool enable_thread_fence() {
  return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

bool fence_all_threads() {
  if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) return true;
  // The sandbox may forbid sleeping too, so only the clock is trusted.
  const auto drained = std::chrono::steady_clock::now() + drain_time;
  while (std::chrono::steady_clock::now() < drained) std::this_thread::yield();
  return false;
}

bool enable_process_fence() {
  return membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED);
}

bool fence_all_processes() {
  return membarrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED);
}

} // namespace herald::memory
