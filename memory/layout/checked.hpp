#pragma once

// Arithmetic on offsets and sizes. Each throws `std::overflow_error` if its result would not fit.

#include <cstddef>
#include <stdexcept>

namespace herald::memory {

template <class A, class B>
std::ptrdiff_t checked_product(A a, B b) {
  std::ptrdiff_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) throw std::overflow_error("layout too large");
  return result;
}

template <class A, class B>
std::ptrdiff_t checked_sum(A a, B b) {
  std::ptrdiff_t result = 0;
  if (__builtin_add_overflow(a, b, &result)) throw std::overflow_error("layout too large");
  return result;
}

} // namespace herald::memory
