// The types and operators of a region's updates.

#include <complex>

#include "actors/protocols/collective/kernels.hpp"
#include "api/cpp/region_state.hpp"

namespace herald::detail {
namespace {

template <class Real>
kernel complex_kernel(reduction how) {
  if (how == reduction::sum) return actors::kernels::sum<std::complex<Real>>;
  return how == reduction::product ? actors::kernels::product<std::complex<Real>> : nullptr;
}

kernel kernel_of_type(std::uint32_t type, reduction how) {
  const std::size_t bytes = type % update_kind::is_integer;
  if ((type & update_kind::is_complex) == 0) {
    return find_kernel(how, bytes, (type & update_kind::is_integer) != 0,
                       (type & update_kind::is_signed) != 0);
  }
  if (bytes == sizeof(std::complex<float>)) return complex_kernel<float>(how);
  if (bytes == sizeof(std::complex<double>)) return complex_kernel<double>(how);
  return complex_kernel<long double>(how);
}

actors::arithmetic::instruction instruction_for(actors::arithmetic::name called) {
  using enum actors::arithmetic::instruction;
  if ((called.type & update_kind::is_integer) == 0 ||
      called.type % update_kind::is_integer > sizeof(std::uint64_t))
    return none;
  if (called.op == update_kind::keep || called.op == update_kind::replace) return exchange;
  return static_cast<reduction>(called.op) == reduction::sum ? add : loop;
}

/// They are never destroyed, since a runtime's thread may outlast the program's statics.
const memory::layout& element_of(std::size_t bytes) {
  using memory::layout;
  static const auto& all = *new std::array{layout::plain(1), layout::plain(2),  layout::plain(4),
                                           layout::plain(8), layout::plain(16), layout::plain(32)};
  return all[static_cast<std::size_t>(std::countr_zero(bytes))];
}

} // namespace

std::optional<actors::arithmetic> find_arithmetic(actors::arithmetic::name called) {
  using effect = actors::arithmetic::effect;
  const std::size_t bytes = called.type % update_kind::is_integer;
  if (!std::has_single_bit(bytes) || bytes > actors::arithmetic::max_element_bytes)
    return std::nullopt;
  actors::arithmetic how{.called = called,
                         .element = &element_of(bytes),
                         .multiply = kernel_of_type(called.type, reduction::product),
                         .atomic = instruction_for(called)};
  if (called.op == update_kind::keep) return how;
  how.does = called.op == update_kind::replace ? effect::replace : effect::combine;
  if (how.does == effect::replace) return how;
  how.combine = kernel_of_type(called.type, static_cast<reduction>(called.op));
  return how.combine != nullptr ? std::optional(how) : std::nullopt;
}

} // namespace herald::detail
