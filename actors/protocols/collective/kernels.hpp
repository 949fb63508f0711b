#pragma once

// The loops of the predefined reductions.

#include <algorithm>
#include <concepts>
#include <functional>
#include <type_traits>

#include "actors/protocols/collective/reduction.hpp"

namespace herald::actors::kernels {

template <class T, auto Combine, class As>
[[gnu::always_inline]] inline void loop(const void* left, void* right, std::size_t count) {
  const T* __restrict in = static_cast<const T*>(left);
  T* __restrict out = static_cast<T*>(right);
  for (std::size_t i = 0; i < count; ++i)
    out[i] = static_cast<T>(Combine(static_cast<As>(in[i]), static_cast<As>(out[i])));
}

#if defined(__x86_64__)
/// AVX2 brings no fused multiply-add, so the bits do not depend on the processor. AVX-512 would,
/// and these loops are bound by memory anyway.
template <class T, auto Combine, class As>
[[gnu::target("avx2")]] void wide_loop(const void* left, void* right, std::size_t count) {
  loop<T, Combine, As>(left, right, count);
}
#endif

template <class T, auto Combine, class As = T>
void each(const void* left, void* right, std::size_t count, const void* /*context*/) {
#if defined(__x86_64__)
  constexpr std::size_t min_wide_bytes = 128;
  if constexpr (sizeof(T) <= sizeof(double)) {
    if (count >= min_wide_bytes / sizeof(T) && __builtin_cpu_supports("avx2"))
      return wide_loop<T, Combine, As>(left, right, count);
  }
#endif
  loop<T, Combine, As>(left, right, count);
}

/// The type to add and multiply in. For integers it is unsigned, where overflow is defined.
template <class T>
struct wrapping : std::type_identity<T> {};

template <std::integral T>
struct wrapping<T> : std::common_type<std::make_unsigned_t<T>, unsigned> {};

template <class T>
inline constexpr reduction::kernel sum = each<T, std::plus{}, typename wrapping<T>::type>;
template <class T>
inline constexpr reduction::kernel product = each<T, std::multiplies{}, typename wrapping<T>::type>;
template <class T>
inline constexpr reduction::kernel bitwise_and = each<T, std::bit_and{}>;
template <class T>
inline constexpr reduction::kernel bitwise_or = each<T, std::bit_or{}>;
template <class T>
inline constexpr reduction::kernel bitwise_xor = each<T, std::bit_xor{}>;
template <class T>
inline constexpr reduction::kernel minimum = each<T, [](T a, T b) { return b < a ? b : a; }>;
template <class T>
inline constexpr reduction::kernel maximum = each<T, [](T a, T b) { return a < b ? b : a; }>;

} // namespace herald::actors::kernels
