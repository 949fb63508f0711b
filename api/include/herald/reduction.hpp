#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <type_traits>

namespace herald {

/// How a reduction combines numbers. Integers wrap around.
enum class reduction { sum, product, min, max };

namespace detail {

template <class T>
concept number = std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

/// Computes `right[i] = left[i] op right[i]`.
using kernel = void (*)(const void* left, void* right, std::size_t count, const void* context);

template <class T, auto Combine, class As = T>
void each(const void* left, void* right, std::size_t count, const void* /*context*/) {
  const T* __restrict in = static_cast<const T*>(left);
  T* __restrict out = static_cast<T*>(right);
  for (std::size_t i = 0; i < count; ++i) {
    out[i] = static_cast<T>(Combine(static_cast<As>(in[i]), static_cast<As>(out[i])));
  }
}

/// The type to add and multiply in. For integers it is unsigned, where overflow is defined.
template <class T>
struct wrapping : std::type_identity<T> {};

template <std::integral T>
struct wrapping<T> : std::common_type<std::make_unsigned_t<T>, unsigned> {};

template <class T>
inline constexpr kernel sum = each<T, std::plus{}, typename wrapping<T>::type>;
template <class T>
inline constexpr kernel product = each<T, std::multiplies{}, typename wrapping<T>::type>;
template <class T>
inline constexpr kernel minimum = each<T, std::ranges::min>;
template <class T>
inline constexpr kernel maximum = each<T, std::ranges::max>;

/// Returns null for a value that is no `reduction`.
template <class T>
kernel kernel_for(reduction how) {
  switch (how) {
    case reduction::sum: return sum<T>;
    case reduction::product: return product<T>;
    case reduction::min: return minimum<T>;
    case reduction::max: return maximum<T>;
  }
  return nullptr;
}

} // namespace detail
} // namespace herald
