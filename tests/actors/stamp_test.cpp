#include "actors/protocols/collective/stamp.hpp"

#include <random>

#include "tests/support/catch.hpp"

namespace herald::actors {
namespace {

TEST_CASE("a message's stamp gives back its sender's call, and its size within 1/16",
          "[collective]") {
  using signature = collective_signature;
  std::mt19937_64 random(23);
  for (int round = 0; round < 20'000; ++round) {
    const signature sent{static_cast<signature::origin>(random() % 8),
                         static_cast<signature::kind>(random() % 16),
                         static_cast<signature::reducer>(random() % 15),
                         static_cast<signature::scalar>(random() % 11),
                         static_cast<std::int32_t>(random() % 100'000),
                         random() >> (1 + random() % 63)};
    const std::uint64_t bits = stamp::bits_for(sent, random());
    const signature read = stamp::reading(bits, 0, sent.root).signature;
    REQUIRE(std::tie(read.client, read.what, read.op, read.numbers, read.root) ==
            std::tie(sent.client, sent.what, sent.op, sent.numbers, sent.root));
    REQUIRE(sent.bytes - read.bytes <= sent.bytes / 16);
    REQUIRE(stamp::reading(bits, sent.bytes, sent.root).signature.bytes == sent.bytes);
    REQUIRE(stamp::news_in(bits) == outcome{});
  }
}

} // namespace
} // namespace herald::actors
