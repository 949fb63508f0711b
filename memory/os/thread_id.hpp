#pragma once

#include <unistd.h>

namespace herald::memory {

/// As `gettid`, which is a system call each time. A forked child keeps its parent's.
inline pid_t thread_id() {
  static thread_local const pid_t id = ::gettid();
  return id;
}

} // namespace herald::memory
