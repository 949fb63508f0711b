#include "transport/shm/ring.hpp"

#include <deque>

#include <catch2/catch.hpp>

#include "tests/support/data.hpp"

namespace herald::test {
namespace ring_tests {

using namespace transport;

struct channel {
  std::size_t wide_bytes = 0;
  std::unique_ptr<shm::ring> memory = std::make_unique<shm::ring>();
  shm::ring_writer writer{*memory, shm::narrow_ring_bytes + wide_bytes};
  shm::ring_reader reader{*memory, shm::narrow_ring_bytes + wide_bytes};

  bool write() { return writer.write({}, {}, 0, urgency::relaxed).done; }
  bool read() {
    reader.read([](auto&&...) { return true; });
    return reader.return_room();
  }
};

TEST_CASE("a ring gives back what it was given, and has room whenever it is empty", "[transport]") {
  const unsigned seed = GENERATE(range(0U, 10U));
  CAPTURE(seed);
  dice random(seed);
  const bytes data = noise(1 << 20, seed);
  channel ring{std::size_t{seed % 3} * shm::least_wide_bytes};
  std::deque<std::span<const std::byte>> model;
  std::uint64_t written = 0;
  std::uint64_t read = 0;
  for (int step = 0; step < 4000; ++step) {
    if (random.below(100) < (step / 700 % 2 == 0 ? 80U : 20U)) {
      const auto payload = memory::buffer::of(&data[random.below(64)],
                                              random.below(std::size_t{2} << random.below(19)));
      const post_result result = ring.writer.write({written}, payload, 0, urgency::relaxed);
      REQUIRE((result.done || !model.empty()));
      if (!result.done) continue;
      REQUIRE(result.bytes >= std::min(payload.size, whole_payload_bytes));
      model.emplace_back(payload.base, result.bytes);
      ++written;
      continue;
    }
    REQUIRE(ring.reader.has_frame() == !model.empty());
    if (model.empty()) continue;
    const bool taken = ring.reader.read([&](const frame_header& header, auto payload) {
      REQUIRE(header[0] == read);
      REQUIRE(std::ranges::equal(payload, model.front()));
      return !random.one_in(10); // A refused frame comes again.
    });
    ring.reader.return_room();
    if (!taken) continue;
    model.pop_front();
    ++read;
  }
}

TEST_CASE("a burst ends at its limit, at a large payload, or at the last frame", "[transport]") {
  const bytes data = noise(257, 1);
  channel ring{GENERATE(0U, shm::wide_bytes)};
  std::uint64_t written = 0;
  std::uint64_t read = 0;
  const auto write = [&](std::size_t size, urgency level = urgency::relaxed) {
    REQUIRE(
        ring.writer.write({written++, size}, memory::buffer::of(data.data(), size), 0, level).done);
  };
  const auto take = [&](std::span<const frame_view> frames) {
    for (const frame_view& each : frames) {
      REQUIRE((*each.header)[0] == read++);
      REQUIRE(std::ranges::equal(std::span(each.payload, each.bytes),
                                 std::span(data).first((*each.header)[1])));
    }
    return true;
  };
  for (int round = 0; round < 200; ++round) { // Some of them wrap around the ring's end.
    for (std::size_t size = 0; size <= whole_payload_bytes + 1; ++size) write(size);
    write(256);
    write(257);
    write(8, urgency::urgent);
    write(8);
    CHECK(ring.reader.read_burst(64, [](auto) { return false; }) == 0);
    CHECK(ring.reader.read_burst(3, take) == 3);
    CHECK(ring.reader.read_burst(64, take) == whole_payload_bytes);
    CHECK(ring.reader.read_burst(64, take) == 0);
    ring.read();
    ++read;
    CHECK(ring.reader.read_burst(64, take) == 2);
    ring.reader.return_room();
    CHECK(ring.writer.has_read(ring.writer.frames_written()));
  }
}

TEST_CASE("packed data keeps to the narrow arena, until the reader falls behind", "[transport]") {
  const bytes data = noise(1 << 20, 2);
  const memory::layout shape = memory::layout::plain(8).resized(0, 64);
  const auto payload = memory::buffer::of(data.data(), data.size() / 8, &shape);
  channel ring{shm::wide_bytes};
  const bool keeps_up = GENERATE(true, false);
  bytes got;
  bool widened = false;
  const auto take = [&](const frame_header&, std::span<const std::byte> part) {
    widened |= part.data() >= ring.memory->wide.data();
    got.insert(got.end(), part.begin(), part.end());
    return true;
  };
  for (std::size_t offset = 0; offset < payload.size;) {
    const post_result result = ring.writer.write({}, payload, offset, urgency::relaxed);
    REQUIRE(result.done);
    offset += result.bytes;
    if (keeps_up && ring.reader.read(take)) ring.reader.return_room();
  }
  while (ring.reader.has_frame()) ring.reader.read(take);
  bytes expected(payload.size);
  payload.read(0, expected.data(), expected.size());
  CHECK(got == expected);
  CHECK(widened != keeps_up);
}

TEST_CASE("a sleeping reader is rung once, and an awake one never", "[transport]") {
  channel ring;
  ring.write();
  CHECK(ring.writer.take_reader_state() == shm::reader_state::awake);
  ring.reader.sleep(audience::loops);
  ring.write();
  CHECK(ring.writer.take_reader_state() == shm::reader_state::in_event_loop);
  ring.write();
  CHECK(ring.writer.take_reader_state() == shm::reader_state::awake);
}

TEST_CASE("a writer that sleeps on a full ring is rung when room comes back", "[transport]") {
  channel ring;
  std::uint32_t frames = 0;
  while (ring.write()) ++frames;
  CHECK(frames == shm::cell_count);
  ring.writer.sleep();
  while (!ring.read()) REQUIRE(ring.reader.has_frame());
  CHECK(ring.write());
}

TEST_CASE("a cell that overstates its payload is refused", "[transport]") {
  channel ring;
  ring.write();
  if (GENERATE(true, false)) {
    ring.memory->cells[0].bytes = 33;
  } else {
    ring.memory->cells[0].place = shm::area::wide;
  }
  CHECK_THROWS_AS(ring.read(), shm::corrupt_ring);
}

TEST_CASE("a writer whose ring is closed learns whether its last frame was read", "[transport]") {
  channel ring;
  const bool was_read = GENERATE(true, false);
  if (was_read) {
    ring.write();
    CHECK_FALSE(ring.reader.try_closing());
    ring.read();
  }
  CHECK(ring.reader.try_closing());
  if (!was_read) ring.write();
  CHECK(ring.writer.take_reader_state() == shm::reader_state::closed);
  CHECK(ring.writer.has_read(ring.writer.frames_written()) == was_read);
}

} // namespace ring_tests
} // namespace herald::test
