#pragma once

// Whether this process is some way from its limits, found by trying.

#include <malloc.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include <algorithm>

#include "memory/os/descriptor.hpp"

namespace herald::memory {

inline bool can_map(std::size_t bytes) {
  void* const trial = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && ::munmap(trial, bytes) == 0;
}

/// A heap seldom shrinks, so what is free in there counts for up to half.
inline bool has_address_space(std::size_t bytes) {
  return can_map(bytes) || can_map(bytes - std::min(::mallinfo2().fordblks, bytes / 2));
}

inline bool has_descriptors(std::size_t count) {
  if (count == 0) return true;
  const descriptor trial(::eventfd(0, EFD_CLOEXEC));
  return trial && has_descriptors(count - 1);
}

} // namespace herald::memory
