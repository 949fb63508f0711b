#pragma once

#include <unistd.h>

#include <cstdint>

namespace herald::memory {

/// As `gettid`, which is a system call each time. A forked child keeps its parent's.
inline pid_t thread_id() {
  static thread_local const pid_t id = ::gettid();
  return id;
}

/// Differs between a process's living threads, is never 0, and costs one instruction.
inline std::uintptr_t thread_address() {
  return reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer());
}

} // namespace herald::memory
