#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

namespace herald::test {

using bytes = std::vector<std::byte>;

/// Bytes that differ from seed to seed, and from place to place.
inline bytes noise(std::size_t length, std::size_t seed) {
  bytes data(length);
  std::uint64_t state = seed * 2 + 1;
  for (std::byte& each : data) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    each = static_cast<std::byte>(state >> 56);
  }
  return data;
}

/// Seeded choices for property tests.
class dice {
public:
  explicit dice(unsigned seed) : engine_(seed) {}

  std::size_t below(std::size_t limit) { return engine_() % limit; }
  bool one_in(std::size_t chances) { return below(chances) == 0; }

private:
  std::mt19937_64 engine_;
};

} // namespace herald::test
