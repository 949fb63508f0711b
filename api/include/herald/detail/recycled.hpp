#pragma once

#include <cstddef>
#include <new>

#include <herald/result.hpp>

namespace herald::detail {

/// A base for short-lived objects, whose memory then comes from the thread's spares.
struct HERALD_API recycled {
  static void* operator new(std::size_t bytes); // NOLINT(misc-new-delete-overloads): sized.
  static void operator delete(void* block, std::size_t bytes) noexcept;

  static void* operator new(std::size_t bytes, std::align_val_t alignment) {
    return ::operator new(bytes, alignment);
  }
  static void operator delete(void* block, std::align_val_t alignment) noexcept {
    ::operator delete(block, alignment);
  }
};

} // namespace herald::detail
