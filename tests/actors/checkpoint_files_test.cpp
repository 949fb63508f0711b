#include "actors/client/checkpoint/format.hpp"
#include "tests/support/catch.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::test {
namespace {

namespace checkpoint = actors::checkpoint;

const checkpoint::part sample_part{{7, 0x1122334455667788, 3}, 1, "state", {{2, 9, "hi"}}};

/// Put together from docs/checkpoints.md, with the checksums from `b2sum -l 256`.
const std::string stored_manifest = transport::pmi::from_hex(
    "484552414c4443500100000001000000070000000000000088776655443322110300000000000000"
    "8971d2f6e93ecd4edbdafd4285a009c2144e5c801b59d17247475971f116062b");
const std::string stored_part = transport::pmi::from_hex(
    "484552414c4443500100000002000000070000000000000088776655443322110300000001000000"
    "05000000000000007374617465020000000900000000000000020000000000000068692d10eba922"
    "68a0b6cab0a2f5fa530405b552c6d45a43a86971f2aa74c9807b66");

TEST_CASE("files of version 1 can be read, and are written as documented", "[checkpoint_files]") {
  CHECK(checkpoint::decode_manifest(stored_manifest) == sample_part.label);
  CHECK(checkpoint::decode_part(stored_part) == sample_part);
  std::string written;
  encode(sample_part, [&](std::string_view piece) { written += piece; });
  CHECK(written == stored_part);
}

TEST_CASE("a file is refused if any bit is wrong, or any of its end is missing",
          "[checkpoint_files]") {
  for (std::size_t bit = 0; bit < 8 * stored_part.size(); ++bit) {
    std::string damaged = stored_part;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    REQUIRE_THROWS_AS(checkpoint::decode_part(damaged), checkpoint::failure);
    REQUIRE_THROWS_AS(checkpoint::decode_part(stored_part.substr(0, bit / 8)), checkpoint::failure);
  }
  CHECK_THROWS_WITH(checkpoint::decode_part(std::string(stored_part).replace(8, 1, "\2")),
                    Catch::Contains("format version 2"));
  CHECK_THROWS_WITH(checkpoint::decode_part(stored_manifest), Catch::Contains("wrong kind"));
}

} // namespace
} // namespace herald::test
