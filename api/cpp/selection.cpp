#include <fmt/core.h>

#include "api/cpp/selection_state.hpp"
#include "memory/checked.hpp"

namespace herald::detail {
namespace {

/// Throws `std::overflow_error` for a selection that no array could hold.
memory::layout layout_along(std::size_t element_bytes, std::size_t first,
                            std::span<const axis> axes, std::span<const member_place> members) {
  using memory::checked_product;
  using memory::layout;
  layout::builder element;
  for (const member_place& each : members) element.add(each.offset, layout::plain(each.bytes));
  layout shape = members.empty() ? layout::plain(element_bytes) : element.finish();
  for (std::size_t i = axes.size(); i-- > 0;)
    shape = layout::repeat(shape, axes[i].count, checked_product(axes[i].stride, element_bytes));
  return layout::builder().add(checked_product(first, element_bytes), shape).finish();
}

} // namespace

selected select(const array_place& array, std::size_t first, std::span<const axis> axes,
                std::span<const member_place> members) {
  auto made = std::make_shared<selection_state>();
  try {
    const memory::layout& shape = made->layout =
        layout_along(array.element_bytes, first, axes, members);
    const std::ptrdiff_t low = shape.true_lower_bound();
    if (low >= 0 &&
        std::cmp_less_equal(low + shape.true_extent(), array.length * array.element_bytes)) {
      made->data = memory::buffer::of(array.first, shape.size(), &shape).simplified();
      return made;
    }
  } catch (const std::overflow_error&) { // That is outside the array too.
  }
  made->flaw.emplace(
      errc::invalid_argument,
      fmt::format("the selection reaches outside its array of {} elements", array.length));
  return made;
}

std::size_t bytes_of(const selection_state& state) noexcept {
  return state.data.size;
}

} // namespace herald::detail
