#include <span>

#include "memory/cpu/cache_copy.hpp"
#include "memory/layout/buffer.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"

namespace herald::test {
namespace {

using memory::layout;

/// The model of a layout: the offset of each of its bytes.
using offsets = std::vector<std::ptrdiff_t>;

void add_copies(offsets& all, const offsets& element, std::ptrdiff_t first, std::size_t count = 1,
                std::ptrdiff_t stride = 0) {
  for (; count > 0; --count, first += stride) {
    for (const std::ptrdiff_t each : element) all.push_back(first + each);
  }
}

struct modelled {
  layout shape;
  offsets model;
};

std::ptrdiff_t between(dice& random, std::ptrdiff_t low, std::ptrdiff_t high) {
  return low + static_cast<std::ptrdiff_t>(random.below(static_cast<std::size_t>(high - low + 1)));
}

/// Steps that often just fit and often recur, so that there is much to merge.
std::ptrdiff_t random_step(dice& random, const layout& element) {
  const std::ptrdiff_t step = element.extent() + (random.one_in(2) ? 0 : between(random, 0, 2));
  return random.one_in(8) ? -step : step;
}

modelled random_layout(dice& random, int depth) {
  modelled made;
  if (depth == 0) {
    const std::size_t size = random.one_in(2) ? 1 + random.below(70) : 1U << random.below(4);
    add_copies(made.model, {0}, 0, size, 1);
    return {layout::plain(size), made.model};
  }
  const modelled inner = random_layout(random, depth - 1);
  const std::size_t count = 1 + random.below(inner.model.size() < 100 ? 40 : 3);
  std::ptrdiff_t at = random.one_in(2) ? 0 : between(random, -9, 9);
  if (random.one_in(3)) {
    offsets steps(1 + random.below(random.one_in(2) ? 4 : count));
    for (std::ptrdiff_t& each : steps) each = random_step(random, inner.shape);
    offsets places;
    for (std::size_t i = 0; i < count; at += steps[i++ % steps.size()]) {
      places.push_back(at);
      add_copies(made.model, inner.model, at);
    }
    made.shape = layout::indexed(inner.shape, places);
  } else {
    const modelled other = random_layout(random, static_cast<int>(random.below(2)) % depth);
    layout::builder all;
    for (std::size_t members = random.one_in(2) ? 1 : count; members > 0; --members) {
      const modelled& member = made.model.size() < 500 && random.one_in(3) ? other : inner;
      const std::size_t copies = 1 + random.below(3);
      const std::ptrdiff_t stride = random_step(random, member.shape);
      all.add(at, member.shape, copies, stride);
      add_copies(made.model, member.model, at, copies, stride);
      at += static_cast<std::ptrdiff_t>(copies) * stride + between(random, 0, 1);
    }
    made.shape = all.finish();
  }
  if (random.one_in(5))
    made.shape = made.shape.resized(0, made.shape.extent() + between(random, -2, 2));
  return made;
}

TEST_CASE("any part of a layout moves and names the bytes that its model does", "[memory]") {
  const unsigned seed = GENERATE(range(0U, 600U));
  CAPTURE(seed);
  dice random(seed);
  const auto [shape, one] = random_layout(random, static_cast<int>(random.below(4)));
  REQUIRE(shape.size() == one.size());
  REQUIRE(shape.true_lower_bound() == std::ranges::min(one));
  REQUIRE(shape.true_extent() == std::ranges::max(one) + 1 - std::ranges::min(one));
  offsets model;
  add_copies(model, one, 0, 3, shape.extent());
  const std::size_t skip = random.below(model.size());
  const std::size_t size = random.below(model.size() - skip + 1);
  const auto wanted = std::span(model).subspan(skip, size);

  offsets named;
  bool all_apart = true;
  shape.for_each_piece(skip, size, [&](layout::piece each) {
    all_apart &= named.empty() || named.back() + 1 != each.offset;
    add_copies(named, {0}, each.offset, each.bytes, 1);
  });
  CHECK(std::ranges::equal(named, wanted));
  CHECK(all_apart);

  const std::ptrdiff_t origin = -std::min<std::ptrdiff_t>(std::ranges::min(model), 0);
  const auto span =
      static_cast<std::size_t>(origin + std::max<std::ptrdiff_t>(std::ranges::max(model), 0));
  const bytes source = noise(span + 1, seed);
  bytes expected_packed;
  bytes expected_target(source.size());
  for (const std::ptrdiff_t offset : wanted) {
    const auto place = static_cast<std::size_t>(origin + offset);
    expected_packed.push_back(expected_target.at(place) = source[place]);
  }
  bytes packed(size);
  bytes target(source.size());
  shape.pack(source.data() + origin, skip, packed.data(), size);
  memory::buffer::of(target.data() + origin, skip + size, &shape)
      .simplified()
      .write(skip, packed.data(), size);
  CHECK((packed == expected_packed));
  CHECK((target == expected_target));

  offsets words;
  shape.describe(words);
  const layout twin = layout::described_by(words);
  twin.pack(source.data() + origin, skip, packed.data(), size);
  CHECK((packed == expected_packed));
  CHECK((twin.true_lower_bound() == shape.true_lower_bound() &&
         twin.true_extent() == shape.true_extent()));
  words.resize(random.below(words.size()));
  CHECK_THROWS_AS(layout::described_by(words), std::invalid_argument);
}

TEST_CASE("a regular layout stays small however it is described", "[memory]") {
  const layout word = layout::plain(8);
  const layout records = layout::repeat(layout::record({{0, 2}, {4, 4}}, 8), 1'000'000'000, 24);
  CHECK(records.entries() == 3);
  std::ptrdiff_t last = 0;
  records.for_each_piece(records.size() - 1, 1, [&](layout::piece each) { last = each.offset; });
  CHECK(last == 999'999'999L * 24 + 7);

  offsets block_of_grid;
  for (std::ptrdiff_t plane = 0; plane < 20; ++plane) {
    for (std::ptrdiff_t row = 0; row < 30; ++row)
      add_copies(block_of_grid, {0}, plane * 100'000 + row * 1000, 10, 16);
  }
  CHECK(layout::indexed(word, block_of_grid).entries() == 3);
}

TEST_CASE("data that is one block needs no layout, whatever its offset", "[memory]") {
  const bytes array(100);
  const layout shifted = layout::indexed(layout::plain(8), {16, 24});
  const memory::buffer three = memory::buffer::of(array.data(), 48, &shifted).simplified();
  CHECK((three.contiguous() && three.base == &array[16]));
  const layout spaced = shifted.resized(0, 32);
  CHECK(memory::buffer::of(array.data(), 16, &spaced).simplified().contiguous());
  CHECK(!memory::buffer::of(array.data(), 32, &spaced).simplified().contiguous());
}

TEST_CASE("a layout too large for 63 bits is refused", "[memory]") {
  const layout word = layout::record({{0, 8}}, 8);
  CHECK(layout::repeat(word, std::size_t{1} << 40, 16).size() == std::size_t{8} << 40);
  CHECK_THROWS_AS(layout::repeat(word, std::size_t{1} << 60, 8), std::overflow_error);
  CHECK_THROWS_AS(layout::repeat(word, 4, std::ptrdiff_t{1} << 62), std::overflow_error);
}

TEST_CASE("copies are exact at every alignment", "[memory]") {
  const auto copy = GENERATE(&memory::copy_past_cache, &memory::copy_through_cache);
  const auto from = GENERATE(as<std::size_t>(), 0, 2048); // A copy's direction depends on this.
  const bytes source = noise(from + 5000, 1);
  for (std::size_t start = 0; start < 70; ++start) {
    bytes target(5100);
    bytes expected(5100);
    copy(&target[start], &source[from], start * start);
    std::copy_n(&source[from], start * start, &expected[start]);
    REQUIRE((target == expected));
  }
}

} // namespace
} // namespace herald::test
