#include "actors/protocols/rma/access.hpp"

namespace herald::actors {

/// A last element that is only begun counts in full.
std::optional<area::bounds> area::reach_of_array() const {
  std::int64_t last = 0;
  bounds found{};
  if (shape->size() == 0 ||
      __builtin_mul_overflow((size - 1) / shape->size(), shape->extent(), &last) ||
      __builtin_add_overflow(offset, shape->true_lower_bound(), &found.low) ||
      __builtin_add_overflow(found.low, shape->true_extent(), &found.high))
    return std::nullopt;
  std::int64_t& far_end = last < 0 ? found.low : found.high;
  if (__builtin_add_overflow(far_end, last, &far_end)) return std::nullopt;
  return found;
}

} // namespace herald::actors
