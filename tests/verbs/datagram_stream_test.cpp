#include "tests/support/catch.hpp"
#include "tests/support/lossy_path.hpp"

namespace herald::test {
namespace {

using namespace std::chrono_literals;
using stream = lossy_path::stream;

bytes frame_number(std::size_t number) {
  return noise(1 + number % 40, number);
}

/// Each end sends so many frames, as fast as it may. Returns how long it took to come to rest.
std::chrono::nanoseconds exchange(lossy_path& path, dice& luck, std::array<std::size_t, 2> counts) {
  std::array<std::size_t, 2> sent{};
  std::array<std::size_t, 2> got{};
  bool are_right = true;
  const stream::time_point start{1h};
  for (stream::time_point now = start;; now = std::max(now, path.next_event(now))) {
    path.advance(now, [&](std::size_t at, stream::frame frame) {
      if (luck.one_in(10)) return false;
      are_right &= std::ranges::equal(frame, frame_number(got.at(at)++));
      return true;
    });
    for (const std::size_t from : {0U, 1U}) {
      while (sent.at(from) != counts.at(from) && !path.ends.at(from).is_window_full())
        path.ends.at(from).append(frame_number(sent.at(from)++), false, now);
    }
    if (path.next_event(now) != stream::never) continue;
    REQUIRE(are_right);
    REQUIRE(got == std::array{counts[1], counts[0]});
    REQUIRE(path.ends[0].kept_bytes() + path.ends[1].kept_bytes() == 0);
    return now - start;
  }
}

TEST_CASE("frames come once and in order, whatever becomes of the datagrams", "[datagrams]") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    dice luck(seed);
    lossy_path path(luck, 2 + luck.below(30), 1us * (1 << luck.below(18)),
                    static_cast<std::uint32_t>(-luck.below(200))); // The numbers wrap around.
    exchange(path, luck, {luck.below(300), luck.one_in(2) ? luck.below(300) : 0});
  }
}

TEST_CASE("a clean path takes one answer for many frames, and waits for no timer but the last",
          "[datagrams]") {
  dice luck(1);
  lossy_path path(luck, 0, {});
  CHECK(exchange(path, luck, {1000, 0}) <= 2ms);
  CHECK(path.resent == 0);
  CHECK(path.datagrams < 1000 * 9 / 8);
}

TEST_CASE("a loss costs about one more datagram, and seldom a timeout", "[datagrams]") {
  dice luck(1);
  lossy_path path(luck, 100, {});
  CHECK(exchange(path, luck, {10'000, 0}) < 30 * 10ms);
  CHECK((path.resent > 50 && path.resent < 200));
}

TEST_CASE("a silent peer gets only the first frame again, less and less often", "[datagrams]") {
  stream sender;
  stream::time_point now{1h};
  while (!sender.is_window_full()) sender.append(frame_number(0), false, now);
  sender.transmit([](const stream::outgoing&) { return true; });
  int resent = 0;
  for (const stream::time_point end = now + 10s; (now = sender.deadline()) < end;) {
    sender.on_time(now);
    sender.transmit([&](const stream::outgoing& next) {
      CHECK((next.header.number == 0 && next.wakes_peer));
      ++resent;
      return true;
    });
  }
  CHECK(resent == 13);
}

} // namespace
} // namespace herald::test
