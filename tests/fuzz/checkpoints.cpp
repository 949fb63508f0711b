// A checkpoint's files. Whatever is accepted must be written back to the same bytes.

#include <sodium.h>

#include "actors/client/checkpoint/format.hpp"
#include "tests/fuzz/targets.hpp"

namespace herald::test::fuzz {
namespace {

namespace checkpoint = actors::checkpoint;

template <class Content>
std::string file_of(const Content& content) {
  std::string bytes;
  encode(content, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

/// No search would get past the checksum.
std::string with_checksum(std::string_view body) {
  std::array<unsigned char, 32> sum{};
  ::crypto_generichash(sum.data(), sum.size(), reinterpret_cast<const unsigned char*>(body.data()),
                       body.size(), nullptr, 0);
  return std::string(body).append(sum.begin(), sum.end());
}

void run_checkpoints(std::string_view input) {
  for (const std::string& file : {std::string(input), with_checksum(input)}) {
    allowing<checkpoint::failure>(
        [&] { require(file_of(checkpoint::decode_part(file)) == file, "a part changes"); });
    allowing<checkpoint::failure>(
        [&] { require(file_of(checkpoint::decode_manifest(file)) == file, "a manifest changes"); });
  }
}

std::vector<std::string> sample_checkpoints() {
  const checkpoint::checkpoint_label saving{7, 99, 3};
  std::vector all{file_of(saving),
                  file_of(checkpoint::part{saving, 1, "state", {{2, 5, "hello"}, {}}})};
  for (std::string& each : all) each.resize(each.size() - 32);
  return all;
}

} // namespace

const target checkpoints{"checkpoints", run_checkpoints, sample_checkpoints};

} // namespace herald::test::fuzz
