// The RMA target and its clients, stepped by hand so that each interleaving is certain.

#include <numeric>

#include "tests/support/catch.hpp"
#include "tests/support/served_region.hpp"

namespace herald::test {
namespace {

TEST_CASE("origins take turns at a target, and each keeps its order", "[one_sided]") {
  constexpr int origins = 18;
  constexpr std::size_t each = 5;
  served_region region(origins + 1, part_source::allocated, "tcp");
  auto& control = *reinterpret_cast<actors::control_block*>(*region.parts[0]->address_of(0) -
                                                            memory::page_bytes());
  long old = 0; // A first answer waits for its link, and would lose its origin some turns.
  for (int origin = 1; origin <= origins; ++origin)
    region.finish(region.fetch_and_add(origin, old));
  REQUIRE(control.updates.try_lock(0)); // Holds all requests up, until they have all come.

  std::vector<std::array<long, each>> tickets(origins);
  std::vector<const served_region::pending*> all;
  for (int origin = 1; auto& own : tickets) {
    for (long& ticket : own) all.push_back(&region.fetch_and_add(origin, ticket));
    ++origin;
  }
  region.job.run_until([&] { return region.shown("waiting_requests") == origins * (each - 1); });
  control.updates.unlock();
  for (const served_region::pending* work : all) CHECK(region.finish(*work) == outcome::success);

  CHECK(region.shown("request_buffers_peak") == origins * each);
  for (const auto& own : tickets) {
    CHECK(std::ranges::is_sorted(own));
    CHECK(own.front() - old <= 2L * origins); // Nobody has had to wait for another's whole backlog.
    CHECK(own.back() - old > 3L * origins);
  }
}

TEST_CASE("an origin that stalls in a put holds up only its own later accesses", "[one_sided]") {
  served_region region(3, part_source::registered);
  long old = -1;
  for (const int origin : {1, 2}) region.finish(region.fetch_and_add(origin, old));

  const std::vector<long> hundreds(region.words.size(), 100);
  region.start({verb::put, 0, {0, words_in(hundreds).size}, words_in(hundreds)}, 1);
  long behind_the_put = -1;
  const served_region::pending& later = region.fetch_and_add(1, behind_the_put);
  const auto without_rank_1 = [&](const std::function<bool()>& done) {
    for (; !done(); region.job[2].poll()) region.job[0].poll();
  };
  without_rank_1([&] { return region.shown("waiting_requests") == 1; });
  const served_region::pending& other = region.fetch_and_add(2, old);
  without_rank_1([&] { return other.receipt.settled(); });
  CHECK(old == 2);
  CHECK(region.finish(later) == outcome::success);
  CHECK(behind_the_put == 100);
}

TEST_CASE("a put is complete here before it is at its target", "[one_sided]") {
  served_region region(2, part_source::registered);
  long old = 0;
  region.finish(region.fetch_and_add(1, old));
  const std::vector<long> seven{7};
  const auto& put = region.start({verb::put, 0, {8, 8}, words_in(seven)}, 1);
  const auto& local = region.start({.what = verb::flush_local, .rank = 0}, 1);
  const auto& remote = region.start({.what = verb::flush, .rank = 0}, 1);
  for (int step = 0; step < 100; ++step) region.job[1].poll();
  CHECK((put.receipt.settled() && local.receipt.settled() && !remote.receipt.settled()));
  CHECK(region.words[1] == 0);
  CHECK(region.finish(remote) == outcome::success);
  CHECK(region.words[1] == 7);
}

TEST_CASE("the target refuses whatever leaves its memory, and writes none of it", "[one_sided]") {
  served_region region(2, part_source::dynamic, GENERATE("shm", "tcp"));
  std::vector<long>& words = region.words;
  REQUIRE(region.parts[0]->attach(words.data(), 40'000 * sizeof(long)));
  REQUIRE(region.parts[0]->attach(&words[50'000], 50'000 * sizeof(long)));
  CHECK(!region.parts[0]->attach(&words[49'999], 2 * sizeof(long)));
  const auto at = [&](std::size_t index) { return reinterpret_cast<std::intptr_t>(&words[index]); };

  const int origin = GENERATE(0, 1);
  for (const std::size_t count : {std::size_t{2}, std::size_t{30'000}}) {
    std::vector<long> ones(count, 1);
    const actors::area over_the_end{at(40'001 - count), count * sizeof(long)};
    for (const actors::access& write :
         {actors::access{verb::put, 0, over_the_end, words_in(ones)},
          actors::access{verb::update, 0, over_the_end, words_in(ones), {}, {}, &region.adding}}) {
      const outcome here = region.finish(region.start(write, origin));
      CHECK((origin == 0 ? here : region.flush(origin)) == outcome::out_of_bounds);
      CHECK(region.flush(origin) == outcome::success);
    }
    CHECK(region.finish(region.start({verb::get, 0, over_the_end, {}, words_in(ones)}, origin)) ==
          outcome::out_of_bounds);
    CHECK(ones.front() == 1);
  }
  CHECK(std::ranges::count(words, 0) == std::ssize(words));

  // A layout may leap over the gap, but not land in it.
  const std::vector<long> two{5, 6};
  const auto leap = [&](std::ptrdiff_t distance) {
    const auto shape = memory::layout::repeat(memory::layout::plain(8), 2, distance * 8);
    const outcome here =
        region.finish(region.start({verb::put, 0, {at(0), 16, &shape}, words_in(two)}, origin));
    return here == outcome::success ? region.flush(origin) : here;
  };
  CHECK(leap(45'000) == outcome::out_of_bounds);
  CHECK(words[0] == 0);
  CHECK(leap(55'000) == outcome::success);
  CHECK((words[0] == 5 && words[55'000] == 6));
  CHECK(region.parts[0]->detach("test", &words[50'000]));
  CHECK(leap(55'000) == outcome::out_of_bounds);
}

TEST_CASE("a part that has gone refuses accesses, and those who wait for its lock", "[one_sided]") {
  served_region region(3, GENERATE(part_source::allocated, part_source::registered));
  const actors::access lock{.what = verb::lock, .rank = 0};
  REQUIRE(region.finish(region.start(lock, 1)) == outcome::success);
  const served_region::pending& waiter = region.start(lock, 2);
  region.job.run_until([&] { return region.shown("lock_waiters") == 1; });
  region.parts[0].reset();
  CHECK(region.finish(waiter) == outcome::released);
  long old = -1;
  CHECK(region.finish(region.fetch_and_add(1, old)) == outcome::released);
  CHECK((old == -1 && region.words[0] == 0));
}

TEST_CASE("a lock passes in the order in which it was asked for", "[one_sided]") {
  served_region region(5, part_source::allocated, GENERATE("shm", "tcp"));
  using enum actors::lock_mode;
  const auto give_back = [&](int origin, actors::lock_mode mode) {
    const actors::access unlock{.what = verb::unlock, .rank = 0, .mode = mode};
    REQUIRE(region.finish(region.start(unlock, origin)) == outcome::success);
  };
  const auto queue_up = [&](int origin, actors::lock_mode mode) -> const auto& {
    const std::uint64_t before = region.shown("lock_waiters");
    const auto& work = region.start({.what = verb::lock, .rank = 0, .mode = mode}, origin);
    region.job.run_until([&] { return region.shown("lock_waiters") == before + 1; });
    return work;
  };
  region.finish(region.start({.what = verb::lock, .rank = 0, .mode = shared}, 4));
  const auto& writer = queue_up(3, exclusive);
  const auto& first_reader =
      queue_up(0, shared); // It could share, but that would starve the writer.
  const auto& second_reader = queue_up(2, shared);
  const auto& last = queue_up(1, exclusive);

  const actors::access overtake{.what = verb::lock, .rank = 0, .mode = shared, .overtakes = true};
  CHECK(region.finish(region.start(overtake, 4)) == outcome::success);
  give_back(4, shared);
  give_back(4, shared);
  region.finish(writer);
  CHECK(region.shown("lock_waiters") == 3);
  give_back(3, exclusive);
  region.finish(first_reader);
  region.finish(second_reader);
  give_back(0, shared);
  CHECK(!last.receipt.settled());
  give_back(2, shared);
  CHECK(region.finish(last) == outcome::success);
  give_back(1, exclusive);
}

TEST_CASE("sharers that may overtake do not starve a writer", "[one_sided]") {
  served_region region(4, part_source::allocated, GENERATE("shm", "tcp"));
  using enum actors::lock_mode;
  const actors::access share{.what = verb::lock, .rank = 0, .mode = shared, .overtakes = true};
  const actors::access unshare{.what = verb::unlock, .rank = 0, .mode = shared};
  region.finish(region.start(share, 1));
  const auto& writer = region.start({.what = verb::lock, .rank = 0, .mode = exclusive}, 3);
  region.job.run_until([&] { return region.shown("lock_waiters") == 1; });

  // Each sharer lets go only once the other has the lock, or has waited 10 ms for it.
  for (int holder = 1, round = 0; !writer.receipt.settled(); holder = 3 - holder, ++round) {
    REQUIRE(round < 10'000);
    const auto& relief = region.start(share, 3 - holder);
    const auto patience = std::chrono::steady_clock::now() + std::chrono::milliseconds(10);
    region.job.run_until(
        [&] { return relief.receipt.settled() || std::chrono::steady_clock::now() > patience; });
    region.finish(region.start(unshare, holder));
    region.job.run_until([&] { return relief.receipt.settled() || writer.receipt.settled(); });
  }
}

TEST_CASE("an access to a rank that has gone names it", "[one_sided]") {
  served_region region(2, part_source::registered);
  long old = 0;
  region.finish(region.fetch_and_add(1, old));
  region.job[0].stop();
  const served_region::pending& late = region.fetch_and_add(1, old);
  CHECK(region.finish(late) == outcome::peer_closed);
  CHECK(late.fault.peer->peer.index == 0);
}

TEST_CASE("a large send from the shared heap is one copy, with no help", "[one_sided]") {
  local_job job(2, {{"HERALD_PROGRESS", "manual"}, {"HERALD_TRANSPORTS", "shm"}});
  job.catch_up(0, 1);
  const bytes data = noise(1'000'000, 5);
  const memory::shared_heap::span block = job[0].heap()->allocate(data.size() + 1);
  std::ranges::copy(data, block.data() + 1);
  operation send;
  send.data = {block.data() + 1, data.size()};
  job[0].world().aim(send, 1, 0);
  job[0].start(send);
  bytes into(data.size());
  const operation& receive = job.receive(1, 0, 0, into);
  while (!receive.settled()) job[1].poll();
  CHECK((into == data));
  CHECK(local_job::count("shm", "pulled_bytes") == data.size());
  CHECK(job.finish(send) == outcome::success);
}

TEST_CASE("a large region's ranks know the parts on their own hosts, and ask for others",
          "[one_sided]") {
  const auto hosts = GENERATE(std::vector{0, 0, 0, 1, 1, 1}, std::vector{0, 1, 0, 1, 0, 1},
                              std::vector{0, 1, 2, 3, 4, 5});
  served_region region(6, part_source::allocated, "shm", hosts);
  const auto on_host_of = [&](std::size_t rank) { return std::ranges::count(hosts, hosts[rank]); };
  for (std::size_t rank = 0; rank < hosts.size(); ++rank) {
    actors::region& own = *region.parts[rank];
    CHECK(std::ssize(own.parts().known_ranks()) == on_host_of(rank));
    CHECK(own.address_of(0).has_value() == (hosts[rank] == 0));
    long old = -1;
    CHECK(region.finish(region.fetch_and_add(int(rank), old)) == outcome::success);
    CHECK(std::cmp_equal(old, rank));
  }

  // Rank 5 has no bytes, which rank 0 cannot know from the summary.
  const std::vector<long> word{1};
  region.start({verb::put, 5, {0, sizeof(long)}, words_in(word)}, 0);
  CHECK(region.finish(region.start({.what = verb::flush, .rank = 5}, 0)) == outcome::out_of_bounds);
  const std::jthread others([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) region.job[5].poll();
  });
  CHECK(region.parts[0]->parts()[5].bytes == words_in(region.words).size);
  CHECK(region.parts[0]->exact_part("test", 5).bytes == 0);
}

} // namespace
} // namespace herald::test
