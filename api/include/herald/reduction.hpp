#pragma once

#include <cstddef>
#include <type_traits>

#include <herald/result.hpp>

namespace herald {

/// How a reduction combines numbers. Integers wrap around.
enum class reduction { sum, product, min, max };

namespace detail {

template <class T>
concept number = std::is_arithmetic_v<T> && !std::is_same_v<T, bool> &&
                 (sizeof(T) <= 8 || std::is_same_v<T, long double>);

/// Computes `right[i] = left[i] op right[i]`.
using kernel = void (*)(const void* left, void* right, std::size_t count, const void* context);

/// The loops are the library's, so that they suit the processor however a program was compiled.
/// Returns null for a value that is no `reduction`.
HERALD_API kernel find_kernel(reduction how, std::size_t bytes, bool is_integer, bool is_signed);

template <number T>
kernel kernel_for(reduction how) {
  return find_kernel(how, sizeof(T), std::is_integral_v<T>, std::is_signed_v<T>);
}

} // namespace detail
} // namespace herald
