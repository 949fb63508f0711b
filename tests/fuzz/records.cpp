// What peers and inspected processes write: counter pages and layouts.

#include "actors/metrics/prometheus.hpp"
#include "actors/metrics/rank_status.hpp"
#include "memory/encoding/text.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/simulator/cluster.hpp"

namespace herald::test::fuzz {
namespace {

void run_pages(std::string_view input) {
  allowing<std::runtime_error>([&] { actors::decode_statuses(input); });
  allowing<std::runtime_error>([&] { actors::wait_snapshot::decode(input); });
  allowing<std::runtime_error>([&] {
    const actors::snapshot seen{std::string(input)};
    seen.waiters();
    const std::string text = actors::prometheus_text({&seen, 1});
    require(memory::valid_utf8(text) == text, "Prometheus would refuse the text");
  });
}

std::vector<std::string> sample_pages() {
  dice luck(0);
  simulator::cluster job({1, {}, {}, 2}, luck);
  const actors::snapshot real = job.core_of(0).take_snapshot();
  std::string waits;
  real.pending.encode(waits);
  return {real.page, actors::encode({{real, {}}}), waits};
}

/// Each word is a signed byte, or follows an escape in full.
void run_layouts(std::string_view input) {
  std::vector<std::ptrdiff_t> words;
  while (!input.empty()) {
    std::ptrdiff_t& word = words.emplace_back(static_cast<std::int8_t>(take_byte(input)));
    if (word == INT8_MIN)
      take_bytes(input, sizeof word).copy(reinterpret_cast<char*>(&word), sizeof word);
  }
  std::optional<memory::layout> shape;
  allowing<std::overflow_error>([&] {
    allowing<std::invalid_argument>([&] { shape = memory::layout::described_by(words); });
  });
  if (!shape) return;
  const std::size_t bytes = std::min<std::size_t>(shape->size(), 1000);
  shape->for_each_piece(0, bytes, [&](memory::layout::piece each) {
    const std::ptrdiff_t start = each.offset - shape->true_lower_bound();
    require(start >= 0 && start + static_cast<std::ptrdiff_t>(each.bytes) <= shape->true_extent(),
            "a layout reaches past its bounds");
  });
}

std::vector<std::string> sample_layouts() {
  const memory::layout pairs = memory::layout::record({{0, 2}, {4, 4}}, 8);
  std::vector<std::string> samples;
  for (const memory::layout& each :
       {pairs, memory::layout::repeat(pairs, 3, -16), memory::layout::indexed(pairs, {40, 0, 9})}) {
    std::vector<std::ptrdiff_t> words;
    each.describe(words);
    std::ranges::transform(words, std::back_inserter(samples.emplace_back()),
                           [](std::ptrdiff_t word) { return static_cast<char>(word); });
  }
  return samples;
}

} // namespace

const target pages{"pages", run_pages, sample_pages};
const target layouts{"layouts", run_layouts, sample_layouts};

} // namespace herald::test::fuzz
