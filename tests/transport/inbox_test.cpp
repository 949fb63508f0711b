#include "transport/shm/inbox.hpp"

#include <deque>
#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/data.hpp"
#include "transport/shm/ring_budget.hpp"

namespace herald::test {
namespace inbox_tests {

using namespace transport;

struct queue {
  static constexpr std::uint32_t writer_count = 4;

  shm::inbox_writer writer(std::uint32_t id) const { return {*memory, id}; }

  bool write(std::uint32_t id, std::uint32_t number, const bytes& data = {}) const {
    const shm::slot_ref claimed = writer(id).claim();
    if (claimed != 0)
      writer(id).publish(claimed, number, {id}, memory::buffer::of(data.data(), data.size()), 0);
    return claimed != 0;
  }

  /// Shows `take` every frame that has been pushed.
  template <class Take>
  void drain(Take take) {
    reader.collect([&](std::uint32_t id) { return id <= writer_count ? &from[id - 1] : nullptr; });
    for (shm::inbox_reader::backlog& frames : from) {
      for (; !frames.empty(); reader.pop(frames)) take(reader.front(frames));
    }
  }

  std::size_t fill(std::uint32_t id) const {
    std::uint32_t count = 0;
    while (write(id, count)) ++count;
    return count;
  }

  std::unique_ptr<shm::inbox> memory = std::make_unique<shm::inbox>();
  shm::inbox_reader reader{*memory};
  std::array<shm::inbox_reader::backlog, writer_count> from{};
};

TEST_CASE("an inbox keeps each writer's frames whole and in order", "[transport]") {
  constexpr std::uint32_t frames = 3000;
  const auto data_of = [](std::uint64_t id, std::uint32_t number) {
    return noise(std::size_t{number} * 37 % (number % 8 == 0 ? shm::slot_payload_bytes + 1 : 40),
                 id + number);
  };
  queue inbox;
  std::vector<std::jthread> writers;
  for (std::uint32_t id = 1; id <= queue::writer_count; ++id) {
    writers.emplace_back([&, id] {
      for (std::uint32_t number = 0; number < frames; ++number) {
        while (!inbox.write(id, number, data_of(id, number))) std::this_thread::yield();
      }
    });
  }
  std::array<std::uint32_t, queue::writer_count> next{};
  std::size_t wrong = 0;
  while (std::ranges::min(next) != frames) {
    inbox.drain([&](const shm::inbox_reader::frame& got) {
      const std::uint64_t id = got.header[0];
      wrong += got.number != next.at(id - 1)++ ||
               !std::ranges::equal(got.payload, data_of(id, got.number));
    });
    std::this_thread::yield();
  }
  CHECK(wrong == 0);
}

TEST_CASE("a writer that stops in mid-write holds up nobody, and one that dies loses its slot",
          "[transport]") {
  queue inbox;
  const shm::slot_ref stuck = inbox.writer(1).claim();
  for (int round = 0; round < 3; ++round) {
    REQUIRE(inbox.fill(2) == shm::slot_count - 1U);
    std::size_t count = 0;
    inbox.drain([&](const shm::inbox_reader::frame& got) { REQUIRE(got.number == count++); });
    REQUIRE(count == shm::slot_count - 1U);
  }
  if (GENERATE(true, false)) {
    inbox.reader.forget(1);
  } else {
    inbox.writer(1).publish(stuck, 7, {}, {}, 0);
    CHECK_FALSE(inbox.writer(1).has_read(stuck));
    inbox.drain([](const shm::inbox_reader::frame& got) { CHECK(got.number == 7); });
    CHECK(inbox.writer(1).has_read(stuck));
  }
  CHECK(inbox.fill(2) == shm::slot_count);
}

TEST_CASE("the frames of a writer that has been forgotten take no slots", "[transport]") {
  queue inbox;
  inbox.fill(queue::writer_count + 1);
  inbox.drain([](const shm::inbox_reader::frame& /*got*/) { FAIL("nobody known has written"); });
  CHECK(inbox.fill(1) == shm::slot_count);
}

TEST_CASE("a writer that stops before it has rung leaves the ringing to the next", "[transport]") {
  queue inbox;
  const auto rings = [&] { return inbox.writer(2).wake_reader([] { return true; }); };
  CHECK_FALSE(rings());
  inbox.reader.sleep(true);
  CHECK_FALSE(inbox.writer(3).wake_reader([] { return false; })); // Its link has been closed.
  inbox.writer(1).wake_reader([&] {
    CHECK(rings());
    CHECK_FALSE(rings());
    inbox.reader.sleep(true); // The first writer must not take this for the sleep that it ends.
    return true;
  });
  CHECK(rings());
}

struct peer {
  shm::ring_budget<peer>::account account{this};
};

struct ring_owner {
  void send(peer& to) {
    budget.note_traffic(to.account, 1);
    if (to.account.is_holder) return;
    if (!budget.make_room(to.account, [&](peer& quiet) { budget.release(quiet.account); })) return;
    budget.grant(to.account);
    ++grants;
  }

  shm::ring_budget<peer> budget{4};
  std::size_t grants = 0;
};

TEST_CASE("rings follow the busiest peers, and stay put among equals", "[transport]") {
  dice random(GENERATE(range(0U, 5U)));
  std::deque<peer> peers(40);
  ring_owner owner;
  for (int frame = 0; frame < 100'000; ++frame) owner.send(peers[random.below(peers.size())]);
  CHECK(owner.grants == 4);
  for (std::size_t first = 5; first < 20; first += 5) {
    for (int frame = 0; frame < 100'000; ++frame) {
      owner.send(peers[random.one_in(5) ? random.below(peers.size()) : first + random.below(3)]);
      REQUIRE(owner.budget.holders().size() == 4);
    }
    for (std::size_t busy = first; busy < first + 3; ++busy) CHECK(peers[busy].account.is_holder);
  }
  CHECK(owner.grants <= 4 + 3 * 3);
}

} // namespace inbox_tests
} // namespace herald::test
