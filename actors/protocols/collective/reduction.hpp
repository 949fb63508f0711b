#pragma once

#include <cstddef>

#include "actors/operations/collective_signature.hpp"
#include "memory/layout/buffer.hpp"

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

  // For the collective's signature.
  collective_signature::reducer name = {};
  collective_signature::scalar numbers = {};

  void combine(const memory::buffer& left, const memory::buffer& right) const {
    if (right.size != 0) apply(left.base, right.base, right.size / element->size(), context);
  }

  /// Combines the elements in `bytes` of data, rounded up, after those in `skip`. Returns how many
  /// bytes that was.
  std::size_t combine_part(const memory::buffer& left, const memory::buffer& right,
                           std::size_t skip, std::size_t bytes) const {
    if (bytes == right.size) [[likely]] {
      combine(left, right);
      return bytes;
    }
    const std::size_t count = (bytes + element->size() - 1) / element->size();
    const auto offset = static_cast<std::ptrdiff_t>(skip / element->size()) * element->extent();
    apply(memory::displaced(left.base, offset), memory::displaced(right.base, offset), count,
          context);
    return count * element->size();
  }
};

} // namespace herald::actors
