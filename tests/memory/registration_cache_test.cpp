#include "memory/registration/registration_cache.hpp"

#include "memory/os/mapping.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"

namespace herald::test {
namespace {

using memory::registration_cache;

TEST_CASE("the cache keeps to its limit, and serves nothing from an earlier tenure", "[memory]") {
  constexpr std::size_t plot_bytes = 3 * registration_cache::block_bytes;
  struct plot {
    std::span<std::byte> stable;
    registration_cache::stable_range stable_range;
    int generation = 0;
  };
  const unsigned seed = GENERATE(range(0U, 5U));
  CAPTURE(seed);
  dice random(seed);
  const memory::mapping land(4 * plot_bytes);
  std::size_t limit = 0;
  std::size_t registered = 0;
  std::size_t hits = 0;
  registration_cache cache;
  std::array<plot, 4> plots;

  for (int step = 0; step < 3000; ++step) {
    const std::size_t index = random.below(plots.size());
    plot& at = plots.at(index);
    std::byte* first = land.data() + index * plot_bytes;
    if (random.one_in(100)) cache.set_limit(limit = random.below(land.size()));
    if (random.one_in(20)) {
      at.stable_range.reset();
      at.stable = {first, random.one_in(4) ? 0 : random.below(plot_bytes)};
      at.stable_range = cache.declare_stable(at.stable);
      ++at.generation;
    }
    const std::byte* address = first + random.below(plot_bytes);
    const auto adapter = static_cast<unsigned>(random.below(2));
    const std::pair stamp(at.generation, adapter);
    {
      const registration_cache::block found =
          cache.find({address, 1}, adapter, [&](std::span<std::byte> bytes) {
            registered += bytes.size();
            return registration_cache::registration(new std::pair(stamp),
                                                    [&registered, bytes](const auto* ended) {
                                                      registered -= bytes.size();
                                                      delete ended;
                                                    });
          });
      const bool is_stable = address < at.stable.data() + at.stable.size();
      if (limit >= registration_cache::block_bytes) REQUIRE((found.made != nullptr) == is_stable);
      if (found.made) {
        REQUIRE(*static_cast<decltype(&stamp)>(found.made.get()) == stamp);
        REQUIRE((found.bytes.data() <= address && address <= &found.bytes.back()));
        REQUIRE(&found.bytes.back() <= &at.stable.back());
      }
      hits += found.was_kept ? 1 : 0;
    }
    REQUIRE(registered == cache.kept_bytes());
    REQUIRE(registered <= limit);
  }
  CHECK(hits > 100);
  plots = {};
  CHECK(registered == 0);
}

TEST_CASE("the cache drops the block that was used longest ago", "[memory]") {
  constexpr std::size_t block = registration_cache::block_bytes;
  const memory::mapping land(3 * block);
  registration_cache cache;
  cache.set_limit(2 * block);
  const registration_cache::stable_range stable_range =
      cache.declare_stable({land.data(), land.size()});
  CHECK(cache.declare_stable({land.data() + block, 1}) == nullptr);
  std::string kept;
  for (const std::size_t index : {0U, 1U, 0U, 2U, 0U, 1U}) {
    const auto make = [](std::span<std::byte> /*bytes*/) { return std::make_shared<int>(); };
    kept += cache.find({land.data() + index * block, 1}, 0, make).was_kept ? 'y' : 'n';
  }
  CHECK(kept == "nnynyn");
  CHECK(cache.can_keep({land.data() + block - 1, 2}));
  CHECK(!cache.can_keep({land.data() + block - 1, block + 2})); // Three blocks pass the limit.
  CHECK(!cache.can_keep({land.data() + 2 * block, block + 1}));
}

} // namespace
} // namespace herald::test
