#pragma once

#include "api/shmem/pe.hpp"

namespace herald::shmem {

/// Elements of a routine's type that lie `stride` elements apart.
class strided {
public:
  strided(std::ptrdiff_t stride, std::size_t count, const char* name, caller it)
      : bytes_(bytes_in(count, it)) {
    if (stride < 1) fail("{} is {}, but must be at least 1", name, stride);
    const std::size_t step = bytes_in(static_cast<std::size_t>(stride), it);
    if (__builtin_mul_overflow(step, count, &extent_))
      fail("{} is {}, which makes more than 2^63 bytes", name, stride);
    reach_ = count != 0 ? static_cast<std::size_t>(extent_) - step + it->bytes : 0;
    if (stride != 1)
      shape_ = memory::layout::plain(it->bytes).resized(0, static_cast<std::ptrdiff_t>(step));
  }

  /// Valid while this lives.
  memory::buffer at(const void* first) const {
    return memory::buffer::of(first, bytes_, shape_ ? &*shape_ : nullptr);
  }

  /// From the first byte to the last.
  std::size_t reach() const { return reach_; }

  /// To where the next element would be.
  std::ptrdiff_t extent() const { return extent_; }

private:
  std::size_t bytes_;
  std::size_t reach_ = 0;
  std::ptrdiff_t extent_ = 0;
  std::optional<memory::layout> shape_;
};

} // namespace herald::shmem
