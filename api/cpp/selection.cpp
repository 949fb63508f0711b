#include <fmt/core.h>

#include "api/cpp/selection_state.hpp"
#include "memory/layout/checked.hpp"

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

memory::layout layout_of_pieces(std::size_t element_bytes, std::span<const piece> pieces) {
  using memory::checked_product;
  memory::layout::builder all;
  const memory::layout element = memory::layout::plain(element_bytes);
  const auto stride = static_cast<std::ptrdiff_t>(element_bytes);
  for (const piece& each : pieces)
    all.add(checked_product(each.index, element_bytes), element, each.count, stride);
  return all.finish();
}

template <class Compile>
std::shared_ptr<selection_state> compile_shape(Compile compile) {
  auto made = std::make_shared<selection_state>();
  try {
    made->layout = compile();
  } catch (const std::overflow_error&) {
    made->flaw.emplace(errc::invalid_argument, "the shape spans more than 2^63 bytes");
  }
  return made;
}

selected lay_over(const array_place& array, std::shared_ptr<selection_state> made) {
  const memory::layout& shape = made->layout;
  const std::ptrdiff_t low = shape.true_lower_bound();
  if (!made->flaw && low >= 0 &&
      std::cmp_less_equal(low + shape.true_extent(), array.length * array.element_bytes)) {
    made->data = memory::buffer::of(array.first, shape.size(), &shape).simplified();
  } else {
    made->flaw.emplace(
        errc::invalid_argument,
        fmt::format("the selection reaches outside its array of {} elements", array.length));
  }
  return made;
}

} // namespace

selected select(const array_place& array, std::size_t first, std::span<const axis> axes,
                std::span<const member_place> members) {
  return lay_over(array, compile_shape([&] {
                    return layout_along(array.element_bytes, first, axes, members);
                  }));
}

selected select_pieces(const array_place& array, std::span<const piece> pieces) {
  return lay_over(array,
                  compile_shape([&] { return layout_of_pieces(array.element_bytes, pieces); }));
}

selected shape_along(std::size_t element_bytes, std::span<const axis> axes) {
  return compile_shape([&] { return layout_along(element_bytes, 0, axes, {}); });
}

selected shape_of_pieces(std::size_t element_bytes, std::span<const piece> pieces) {
  return compile_shape([&] { return layout_of_pieces(element_bytes, pieces); });
}

std::size_t bytes_of(const selection_state& state) noexcept {
  return state.data.size;
}

} // namespace herald::detail
