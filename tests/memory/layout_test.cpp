#include <span>

#include <catch2/catch.hpp>

#include "memory/buffer.hpp"
#include "memory/far_copy.hpp"
#include "tests/support/data.hpp"

namespace herald::test {
namespace {

using memory::layout;

/// The model of a layout: the offset of each of its bytes.
using offsets = std::vector<std::ptrdiff_t>;

offsets repeated(const offsets& element, std::size_t count, std::ptrdiff_t stride) {
  offsets all;
  for (std::size_t i = 0; i < count; ++i) {
    for (const std::ptrdiff_t each : element)
      all.push_back(each + static_cast<std::ptrdiff_t>(i) * stride);
  }
  return all;
}

std::pair<layout, offsets> random_layout(dice& random) {
  const bool gap = random.one_in(3);
  layout shape = gap ? layout::record({{0, 2}, {4, 4}}, 8) : layout::record({{0, 4}}, 4);
  offsets model = gap ? offsets{0, 1, 4, 5, 6, 7} : offsets{0, 1, 2, 3};
  for (std::size_t depth = random.below(4); depth > 0; --depth) {
    const std::size_t count = 1 + random.below(5);
    const std::ptrdiff_t stride = (shape.extent() + static_cast<std::ptrdiff_t>(random.below(3))) *
                                  (random.one_in(4) ? -1 : 1);
    shape = layout::repeat(shape, count, stride);
    model = repeated(model, count, stride);
  }
  return {shape, model};
}

TEST_CASE("any part of a layout packs and unpacks the bytes that its model names", "[memory]") {
  const unsigned seed = GENERATE(range(0U, 300U));
  CAPTURE(seed);
  dice random(seed);
  const auto [shape, one] = random_layout(random);
  REQUIRE(shape.size() == one.size());
  REQUIRE(shape.true_lower_bound() == std::ranges::min(one));
  const offsets model = repeated(one, 3, shape.extent());
  const std::size_t skip = random.below(model.size());
  const std::size_t size = random.below(model.size() - skip + 1);

  constexpr std::ptrdiff_t middle = 8000;
  const bytes source = noise(2 * middle, seed);
  bytes expected_packed;
  bytes expected_target(source.size());
  for (const std::ptrdiff_t offset : std::span(model).subspan(skip, size)) {
    const auto place = static_cast<std::size_t>(middle + offset);
    expected_packed.push_back(expected_target.at(place) = source[place]);
  }
  bytes packed(size);
  bytes target(source.size());
  shape.pack(source.data() + middle, skip, packed.data(), size);
  shape.unpack(target.data() + middle, skip, packed.data(), size);
  CHECK((packed == expected_packed));
  CHECK((target == expected_target));
}

TEST_CASE("a layout too large for 63 bits is refused", "[memory]") {
  const layout word = layout::record({{0, 8}}, 8);
  CHECK(layout::repeat(word, std::size_t{1} << 40, 16).size() == std::size_t{8} << 40);
  CHECK_THROWS_AS(layout::repeat(word, std::size_t{1} << 60, 8), std::overflow_error);
  CHECK_THROWS_AS(layout::repeat(word, 4, std::ptrdiff_t{1} << 62), std::overflow_error);
}

TEST_CASE("copies are exact at every alignment", "[memory]") {
  const auto copy = GENERATE(&memory::copy_past_cache, &memory::copy_through_cache);
  const bytes source = noise(5000, 1);
  for (std::size_t start = 0; start < 70; ++start) {
    bytes target(5100);
    bytes expected(5100);
    copy(&target[start], source.data(), start * start);
    std::copy_n(source.begin(), start * start, &expected[start]);
    REQUIRE((target == expected));
  }
}

} // namespace
} // namespace herald::test
