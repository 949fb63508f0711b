// What peers and inspected processes write: counter pages, layouts and datagrams.

#include "actors/metrics/prometheus.hpp"
#include "actors/metrics/rank_status.hpp"
#include "memory/encoding/text.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/simulator/cluster.hpp"
#include "transport/verbs/datagram_stream.hpp"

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

void run_datagrams(std::string_view input) {
  using transport::verbs::datagram_stream;
  constexpr std::uint32_t first = ~0U - 3; // So that the counts wrap round.
  const auto take_number = [&] {
    return first + static_cast<std::uint32_t>(static_cast<std::int8_t>(take_byte(input)));
  };
  datagram_stream stream(first);
  datagram_stream::time_point now;
  std::uint32_t delivered = first;
  while (!input.empty()) {
    const std::size_t choices = take_byte(input);
    if ((choices & 1) != 0 && !stream.is_window_full()) stream.append({std::byte{1}}, false, now);
    if ((choices & 2) != 0) stream.on_time(now += std::chrono::milliseconds(choices));
    stream.transmit([&](const datagram_stream::outgoing& /*each*/) { return (choices & 4) == 0; });
    const std::uint32_t number = take_number();
    const std::uint32_t acknowledged = take_number();
    const auto flags = static_cast<std::uint32_t>(take_byte(input) << (choices & 24));
    const auto frame = std::as_bytes(std::span(&number, (choices & 32) != 0 ? 1 : 0));
    stream.receive({0, number, acknowledged, flags}, frame, now, [&](datagram_stream::frame got) {
      require(std::ranges::equal(got, std::as_bytes(std::span(&delivered, 1))),
              "a frame is out of order");
      if ((choices & 64) == 0) ++delivered;
      return (choices & 64) == 0;
    });
    require(stream.written() - stream.acknowledged() <= datagram_stream::most_in_flight,
            "more has been acknowledged than was sent");
  }
}

std::vector<std::string> sample_datagrams() {
  return {std::string("\x21\0\0\0\x21\2\1\4\x23\1\2\1\x61\3\3\0\x22\3\4\1", 20)};
}

} // namespace

const target pages{"pages", run_pages, sample_pages};
const target layouts{"layouts", run_layouts, sample_layouts};
const target datagrams{"datagrams", run_datagrams, sample_datagrams};

} // namespace herald::test::fuzz
