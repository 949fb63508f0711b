#pragma once

// Updating elements in place. Origins that have mapped a part and its RMA target run the same
// code.

#include "actors/protocols/rma/control_block.hpp"

namespace herald::actors {

/// How much is updated under one hold of the lock, and travels in one request.
inline constexpr std::size_t update_step_bytes = 32 << 10;

/// That, in whole elements.
inline std::size_t update_step(const arithmetic& how) {
  return update_step_bytes - update_step_bytes % how.element->size();
}

/// Elements as a C array holds them, which is how kernels want them.
template <std::size_t Bytes>
struct alignas(std::max_align_t) element_array : std::array<std::byte, Bytes> {};

/// Updates one element that has no padding, at any alignment. The caller holds the lock. Each of
/// the last three may be null. `old` is written last, since programs let it be one of the others.
inline void update_element(const arithmetic& how, std::byte* target, const std::byte* operand,
                           const std::byte* expected, std::byte* old) {
  using element = element_array<arithmetic::max_element_bytes>;
  const std::size_t bytes = how.element->size();
  element before;
  memory::copy_bytes(before.data(), target, bytes);
  if (operand != nullptr && how.does == arithmetic::effect::combine) {
    element left;
    element right;
    memory::copy_bytes(left.data(), operand, bytes);
    memory::copy_bytes(right.data(), target, bytes);
    how.combine(left.data(), right.data(), 1, nullptr);
    memory::copy_bytes(target, right.data(), bytes);
  } else if (operand != nullptr &&
             (expected == nullptr || std::memcmp(before.data(), expected, bytes) == 0)) {
    memory::copy_bytes(target, operand, bytes);
  }
  if (old != nullptr) memory::copy_bytes(old, before.data(), bytes);
}

/// Does `bytes` of an update, to `target` from `skip` on. The update's own buffers are used from
/// `own_skip` on. The caller holds the lock.
void update_range(const access& update, const memory::buffer& target, std::size_t skip,
                  std::size_t own_skip, std::size_t bytes);

} // namespace herald::actors
