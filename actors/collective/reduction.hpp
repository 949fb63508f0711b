#pragma once

#include <cstddef>

#include "memory/buffer.hpp"

namespace herald::actors {

/// How to combine two arrays, element by element.
struct reduction {
  /// Computes `right[i] = left[i] op right[i]`.
  using kernel = void (*)(const void* left, void* right, std::size_t count, const void* context);

  kernel apply = nullptr;
  const void* context = nullptr;
  const memory::layout* element = nullptr;
  bool commutative = true;

  /// The kernel is the user's code, so it runs on a caller's thread with no turn held.
  bool users_code = false;

  /// Says whether this thread may run it for a collective that no call is blocked in. If this is
  /// null, any that waits or polls may.
  bool (*may_run_here)(const void* context) = nullptr;

  void combine(const memory::buffer& left, const memory::buffer& right) const {
    if (right.size != 0) apply(left.base, right.base, right.size / element->size(), context);
  }
};

} // namespace herald::actors
