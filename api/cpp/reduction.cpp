#include <cstdint>

#include <herald/reduction.hpp>

#include "actors/protocols/collective/kernels.hpp"
#include "api/cpp/reduction_names.hpp"

namespace herald::detail {
namespace {

/// Only the order depends on the sign, so the rest is done in `Bits`.
template <class T, class Bits = T>
kernel kernel_of(reduction how) {
  switch (how) {
    case reduction::sum: return actors::kernels::sum<Bits>;
    case reduction::product: return actors::kernels::product<Bits>;
    case reduction::min: return actors::kernels::minimum<T>;
    case reduction::max: return actors::kernels::maximum<T>;
  }
  return nullptr;
}

template <class Bits>
kernel integer_kernel(reduction how, bool is_signed) {
  return is_signed ? kernel_of<std::make_signed_t<Bits>, Bits>(how) : kernel_of<Bits>(how);
}

} // namespace

kernel find_kernel(reduction how, std::size_t bytes, bool is_integer, bool is_signed) {
  switch (bytes) {
    case 1: return integer_kernel<std::uint8_t>(how, is_signed);
    case 2: return integer_kernel<std::uint16_t>(how, is_signed);
    case 4:
      return is_integer ? integer_kernel<std::uint32_t>(how, is_signed) : kernel_of<float>(how);
    case 8:
      return is_integer ? integer_kernel<std::uint64_t>(how, is_signed) : kernel_of<double>(how);
    default: return kernel_of<long double>(how);
  }
}

actors::reduction reduction_by(kernel combine, const memory::layout& element) {
  using signature = actors::collective_signature;
  using name = signature::reducer;
  const std::size_t bytes = element.size();
  for (const auto& [how, called] : {std::pair{reduction::sum, name::sum},
                                    {reduction::max, name::maximum},
                                    {reduction::min, name::minimum},
                                    {reduction::product, name::product}}) {
    const bool is_float = bytes >= sizeof(float) && combine == find_kernel(how, bytes, false, true);
    if (!is_float && combine != find_kernel(how, bytes, true, true) &&
        combine != find_kernel(how, bytes, true, false))
      continue;
    return {.apply = combine,
            .element = &element,
            .name = called,
            .numbers = bytes > sizeof(double) ? signature::scalar::long_double
                                              : signature::scalar_of(is_float, bytes)};
  }
  return {.apply = combine, .element = &element};
}

} // namespace herald::detail
