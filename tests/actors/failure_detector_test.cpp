// Failures that are declared by hand, so that each order of events is certain.

#include <numeric>

#include "tests/support/seccomp.hpp"
#include "tests/support/served_region.hpp"

namespace herald::test {
namespace {

void declare_failed(local_job& job, int witness, int rank) {
  const actors::peer_id peer = job[witness].world().members.peer(rank);
  job[witness].net().connections.hang_up_on({{outcome::peer_failed, peer, "so says the test"}});
}

void connect_neighbours(local_job& job, std::size_t size) {
  std::deque<operation> receipts(size);
  for (int rank = 0; operation& each : receipts) job[rank++].connect_neighbours(each);
  for (const operation& each : receipts) job.finish(each);
}

TEST_CASE("one neighbour's word of a failure reaches every survivor, whoever has gone before",
          "[failure]") {
  const unsigned seed = GENERATE(range(0U, 3U));
  CAPTURE(seed);
  dice random(seed);
  const std::size_t size = 9 + random.below(8);
  local_job job(static_cast<unsigned>(size), {{"HERALD_PROGRESS", "manual"}});
  std::vector<int> alive(size);
  std::iota(alive.begin(), alive.end(), 0);
  connect_neighbours(job, size);

  bytes nothing;
  while (alive.size() > 2) {
    const std::size_t place = random.below(alive.size());
    const int victim = alive[place];
    alive.erase(alive.begin() + static_cast<std::ptrdiff_t>(place));
    declare_failed(job, alive[place % alive.size()],
                   victim); // The next along is always a neighbour.
    for (const int rank : alive) {
      const operation& receive = job.receive(rank, victim, 0, nothing);
      while (!receive.settled()) {
        for (const int each : alive) job[each].poll();
      }
      REQUIRE(receive.result == outcome::peer_failed);
    }
  }
  const operation& send = job.send(alive[0], alive[1], 1, nothing, action::send_synchronous);
  CHECK(job.finish(job.receive(alive[1], alive[0], 1, nothing)) == outcome::success);
  CHECK(job.finish(send) == outcome::success);
}

TEST_CASE("neither a rank that has left nor a want of descriptors is taken for a death",
          "[failure]") {
  if (skips_without_seccomp()) return;
  local_job job(8, {{"HERALD_PROGRESS", "manual"}, {"HERALD_CONNECT_TIMEOUT", "50ms"}});
  connect_neighbours(job, 8);
  job[3].stop();
  REQUIRE(job.finish(job.send(0, 3, 0, {})) == outcome::peer_failed); // They were no neighbours.

  // Rank 6 takes rank 1 for a neighbour in place of rank 0, and cannot dial it.
  const operation* send = nullptr;
  without_descriptors([&] {
    declare_failed(job, 6, 0);
    send = &job.send(6, 1, 0, {});
    while (!send->settled() || !job[6].peers().has_confirmed_failures()) job[6].poll();
  });
  REQUIRE(send->result == outcome::peer_failed);
  job.run_until([&] { return job[2].peers().has_confirmed_failures(); });
  job.catch_up(6, 2);
  job.catch_up(2, 1);
  CHECK(job[0].peers().confirmed_failure_of({3, 0}) == nullptr);
  CHECK(job[6].peers().confirmed_failure_of({1, 0}) == nullptr);
}

TEST_CASE("a rank that has left is not taken for dead when it is next in line", "[failure]") {
  local_job job(16, {{"HERALD_PROGRESS", "manual"}, {"HERALD_KEEP_GOING", "on"}});
  connect_neighbours(job, 16);
  job[5].stop(); // Rank 0 has rank 4 for a neighbour, and no link to this one.
  job.run_until([&] { return job[6].peers().failure_of({5, 0}) != nullptr; });
  declare_failed(job, 3, 4);
  const auto settled = std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
  job.run_until([&] {
    return job[0].peers().has_confirmed_failures() && std::chrono::steady_clock::now() > settled;
  });
  for (const int rank : {0, 2, 8, 12}) {
    CAPTURE(rank);
    CHECK(job[rank].failed().contains({4, 0}));
    CHECK_FALSE(job[rank].failed().contains({5, 0}));
  }
}

TEST_CASE("updates go on when a rank fails in the middle of one", "[failure]") {
  const std::string transports = GENERATE("shm", "tcp");
  served_region region(3, part_source::allocated, transports.c_str());
  auto& control = *reinterpret_cast<actors::control_block*>(*region.parts[0]->address_of(0) -
                                                            memory::page_bytes());
  REQUIRE(control.updates.try_lock(1));
  for (const int witness : {0, 2}) declare_failed(region.job, witness, 1);
  long old = -1;
  for (const int origin : {2, 0})
    CHECK(region.finish(region.fetch_and_add(origin, old)) == outcome::success);
  CHECK(old == 1);
}

TEST_CASE("a failed waiter gives up its place, and a shared lock is in doubt only until it is free",
          "[failure]") {
  served_region region(4, part_source::allocated, GENERATE("shm", "tcp"));
  using enum actors::lock_mode;
  const actors::lock_mode held = GENERATE(exclusive, shared);
  const auto ask = [&](verb what, int origin, actors::lock_mode mode) -> const auto& {
    return region.start({.what = what, .rank = 0, .mode = mode}, origin);
  };
  REQUIRE(region.finish(ask(verb::lock, 3, held)) == outcome::success);
  ask(verb::lock, 1, exclusive);
  region.job.run_until([&] { return region.shown("lock_waiters") == 1; });
  const auto& behind = ask(verb::lock, 2, exclusive);
  region.job.run_until([&] { return region.shown("lock_waiters") == 2; });
  declare_failed(region.job, 0, 1);
  region.job.run_until([&] { return region.shown("lock_waiters") < 2; });
  REQUIRE(region.finish(ask(verb::unlock, 3, held)) == outcome::success);
  if (held == shared) {
    CHECK((region.finish(behind) == outcome::peer_failed && behind.fault.rank == 1));
    CHECK(region.finish(ask(verb::lock, 2, exclusive)) == outcome::success);
  } else {
    CHECK(region.finish(behind) == outcome::success);
  }
  const auto& last = ask(verb::lock, 3, exclusive);
  region.job.run_until([&] { return region.shown("lock_waiters") == 1; });
  ask(verb::unlock, 2, exclusive);
  CHECK(region.finish(last) == outcome::success);
}

} // namespace
} // namespace herald::test
