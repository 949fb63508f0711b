#pragma once

// The predefined reduction operators, for each kind of type that the standard allows them on.

#include <algorithm>
#include <functional>
#include <type_traits>

#include <mpi.h>

#include "actors/protocols/collective/kernels.hpp"

namespace herald::mpi {

using kernel = actors::reduction::kernel;

/// Returns a type's kernel for an operator, or null if the two do not go together.
using kernel_finder = kernel (*)(MPI_Op op);

/// The C layout of MPI's pair types.
template <class Value, class Index>
struct located {
  Value value;
  Index index;
};

namespace kernels {

using actors::kernels::each;

template <class T>
kernel ordered(MPI_Op op) {
  if (op == MPI_MIN) return actors::kernels::minimum<T>;
  if (op == MPI_MAX) return actors::kernels::maximum<T>;
  return nullptr;
}

template <class T>
kernel arithmetic(MPI_Op op) {
  if (op == MPI_SUM) return actors::kernels::sum<T>;
  if (op == MPI_PROD) return actors::kernels::product<T>;
  return nullptr;
}

template <class T>
kernel bitwise(MPI_Op op) {
  if (op == MPI_BAND) return actors::kernels::bitwise_and<T>;
  if (op == MPI_BOR) return actors::kernels::bitwise_or<T>;
  if (op == MPI_BXOR) return actors::kernels::bitwise_xor<T>;
  return nullptr;
}

template <class T>
kernel logical(MPI_Op op) {
  if (op == MPI_LAND) return each<T, std::logical_and{}>;
  if (op == MPI_LOR) return each<T, std::logical_or{}>;
  if (op == MPI_LXOR) return each<T, [](T a, T b) { return !a != !b; }>;
  return nullptr;
}

template <kernel_finder... Finders>
kernel first_of(MPI_Op op) {
  kernel found = nullptr;
  static_cast<void>((((found = Finders(op)) != nullptr) || ...));
  return found;
}

/// Only the order depends on the sign. The rest is done unsigned, where overflow is defined.
template <class T, class Bits = std::make_unsigned_t<T>>
constexpr kernel_finder integer =
    first_of<ordered<T>, arithmetic<Bits>, bitwise<Bits>, logical<Bits>>;

template <class T>
constexpr kernel_finder floating = first_of<ordered<T>, arithmetic<T>>;

/// Field by field, because a pair's padding is not part of the user's data. Ties go to the lower
/// index.
template <class Pair, class Better>
void locate(const void* left, void* right, std::size_t count, const void* /*context*/) {
  const auto* in = static_cast<const Pair*>(left);
  auto* out = static_cast<Pair*>(right);
  for (std::size_t i = 0; i < count; ++i) {
    if (Better{}(in[i].value, out[i].value) ||
        (in[i].value == out[i].value && in[i].index < out[i].index)) {
      out[i].value = in[i].value;
      out[i].index = in[i].index;
    }
  }
}

template <class Pair>
kernel locating(MPI_Op op) {
  if (op == MPI_MINLOC) return locate<Pair, std::less<>>;
  if (op == MPI_MAXLOC) return locate<Pair, std::greater<>>;
  return nullptr;
}

} // namespace kernels
} // namespace herald::mpi
