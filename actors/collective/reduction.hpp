#pragma once

#include <cstddef>

#include "memory/layout.hpp"

namespace herald::actors {

/// How to combine two arrays, element by element.
struct reduction {
  /// Computes `right[i] = left[i] op right[i]`.
  using kernel = void (*)(const void* left, void* right, std::size_t count, const void* context);

  kernel apply = nullptr;
  const void* context = nullptr;
  const memory::layout* element = nullptr;
  bool commutative = true;

  /// The kernel is the user's code, so it runs on the caller's thread with no turn held.
  bool users_code = false;
};

} // namespace herald::actors
