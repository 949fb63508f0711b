#include "transport/shm/ring.hpp"

#include <deque>

#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"

namespace herald::test {
namespace ring_tests {

using namespace transport;

struct channel {
  std::size_t wide_bytes = 0;
  std::unique_ptr<shm::ring> memory = std::make_unique<shm::ring>();
  shm::block_pool no_blocks{};
  shm::block_pool& writers_blocks = no_blocks;
  shm::block_pool& readers_blocks = no_blocks;
  shm::ring_writer writer{*memory, shm::narrow_ring_bytes + wide_bytes, writers_blocks};
  shm::ring_reader reader{*memory, shm::narrow_ring_bytes + wide_bytes, readers_blocks};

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

/// The two ends of a link, each of which has added an area.
struct block_pools {
  block_pools() {
    for (const std::size_t end : {0U, 1U}) {
      ends[end].add_own_area(areas[end].data());
      ends[1 - end].add_peers_area(areas[end].data());
    }
  }

  channel ring_from(std::size_t end) {
    return {.writers_blocks = ends[end], .readers_blocks = ends[1 - end]};
  }

  int take_all() {
    int count = 0;
    for (shm::block_pool& each : ends) {
      for (; each.has_spare(); ++count) each.take();
    }
    return count;
  }

  std::vector<bytes> areas{2, bytes(shm::block_pool::area_bytes)};
  std::array<shm::block_pool, 2> ends;
};

TEST_CASE("blocks go back and forth with their payloads, and none is lost", "[transport]") {
  const unsigned seed = GENERATE(range(0U, 10U));
  CAPTURE(seed);
  dice random(seed);
  const bytes data = noise(1 << 17, seed);
  block_pools pools;
  std::array rings{pools.ring_from(0), pools.ring_from(1)};
  std::array<std::deque<std::span<const std::byte>>, 2> models;
  int in_blocks = 0;
  for (int step = 0; step < 3000 || !models[0].empty() || !models[1].empty(); ++step) {
    const std::size_t way = random.below(2);
    channel& ring = rings[way];
    if (step < 3000 && random.one_in(2)) {
      const auto payload = memory::buffer::of(&data[random.below(999)], random.below(100'000));
      const post_result result = ring.writer.write({}, payload, 0, urgency::relaxed);
      if (result.done) models[way].emplace_back(payload.base, result.bytes);
    } else if (ring.reader.has_frame()) {
      const bool is_taken = ring.reader.read([&](const frame_header& /*header*/, auto payload) {
        REQUIRE(std::ranges::equal(payload, models[way].front()));
        const bytes& area = pools.areas[1 - way];
        in_blocks += std::less()(payload.data(), area.data() + area.size()) &&
                     !std::less()(payload.data(), area.data());
        return !random.one_in(10);
      });
      ring.reader.return_room();
      if (is_taken) models[way].pop_front();
    }
  }
  CHECK(in_blocks > 100); // Those are blocks that came from the other end.
  CHECK(pools.take_all() == 2 * shm::block_pool::blocks_per_area);
}

TEST_CASE("a writer keeps the block of a frame that a closed ring did not take", "[transport]") {
  block_pools pools;
  channel ring = pools.ring_from(0);
  const bytes data(10'000);
  REQUIRE(ring.reader.try_closing());
  ring.writer.write({}, memory::buffer::of(data.data(), GENERATE(8U, 10'000U)), 0,
                    urgency::relaxed);
  ring.writer.take_back_last_frame();
  CHECK(pools.take_all() == 2 * shm::block_pool::blocks_per_area);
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
    ring.memory->cells[0].place = GENERATE(shm::area::wide, shm::area::block);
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
