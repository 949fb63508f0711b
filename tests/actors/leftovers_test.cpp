// What a communicator leaves behind when it has gone.

#include <malloc.h>

#include <set>

#include "actors/protocols/recovery/agreement.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/local_job.hpp"

namespace herald::test {
namespace leftovers_tests {

using actors::communicator;

TEST_CASE("a context set holds exactly what it is given, in few entries", "[matching]") {
  constexpr std::uint32_t job_size = 5;
  dice random(GENERATE(range(0U, 5U)));
  actors::context_set set(job_size);
  std::set<std::uint64_t> model;
  constexpr std::uint64_t numbers = 300;
  while (model.size() != numbers) {
    set.add(*model.insert(random.below(numbers)).first * actors::context_stride);
    const std::uint64_t other = random.below(numbers + 10);
    REQUIRE(set.contains(other * actors::context_stride + random.below(actors::context_stride)) ==
            model.contains(other));
  }
  CHECK(set.entries() == job_size);

  const auto scattered = [](std::uint64_t i) {
    return (1000 + i * 2 * job_size) * actors::context_stride;
  };
  constexpr std::uint64_t many = 3 * actors::context_set::max_entries;
  for (std::uint64_t i = 0; i < many; ++i) set.add(scattered(i));
  CHECK(set.entries() <= actors::context_set::max_entries);
  CHECK(set.contains(scattered(many - actors::context_set::max_entries / 2)));
}

/// Each rank's view of one new communicator.
struct duplicate {
  duplicate(local_job& all, int size)
      : job(all), context(all[0].new_context()), views(std::size_t(size)) {}

  const communicator& make(int rank) {
    return views[std::size_t(rank)].emplace(
        job[rank].establish({job[rank].world().members, rank, context}, ""));
  }
  const communicator& at(int rank) const { return views[std::size_t(rank)].value(); }
  void free(int rank) { views[std::size_t(rank)].reset(); }

  local_job& job;
  const std::uint64_t context;
  std::vector<std::optional<communicator>> views;
};

TEST_CASE("unreceived messages go with their communicator, and can still be cancelled",
          "[matching]") {
  const bytes data(1000);
  std::array<operation, 3> sends;
  local_job job(2, {{"HERALD_PROGRESS", EACH_MODE}});
  duplicate comm(job, 2);
  comm.make(0);
  const auto send = [&](operation& work) {
    work.data = memory::buffer::of(data.data(), data.size());
    comm.at(0).aim(work, 1, 0);
    job[0].start(work);
    job.finish(work);
    job.catch_up(0, 1);
  };
  const auto held = [] { return local_job::count("", "unexpected_messages"); };
  send(sends[0]);
  comm.make(1);
  send(sends[1]);
  job.run_until([&] { return held() == 2; });
  comm.free(1);
  job.run_until([&] { return held() == 0; });
  send(sends[2]);
  for (operation& each : sends) {
    job[0].cancel(each);
    CHECK(job.finish(each) == outcome::cancelled);
  }
  CHECK(held() == 0);
  CHECK(local_job::count("", "budget_used_bytes") == 0);
}

TEST_CASE("a revocation gets past members that have freed a communicator, or are yet to make it",
          "[failure]") {
  constexpr int size = 8;
  local_job job(size, {{"HERALD_PROGRESS", "manual"}});
  duplicate comm(job, size);
  for (const int rank : {0, 1, 2, 4, 7}) comm.make(rank);
  for (const int rank : {1, 2, 4}) { // Those that rank 0 tells, and which then forget the members.
    comm.free(rank);
    for (std::size_t i = 0; i < actors::communicator_table::kept_after_going; ++i)
      duplicate(job, size).make(rank);
  }
  job[0].revoke(comm.at(0));
  job.run_until([&] { return job[7].is_revoked(comm.at(7)); });
  CHECK(job[5].is_revoked(comm.make(5)));
}

TEST_CASE("only a communicator's members hear of its revocation", "[failure]") {
  local_job job(6, {{"HERALD_PROGRESS", "manual"}});
  const actors::group members({{1, 0}, {4, 0}, {5, 0}});
  const std::uint64_t context = job[0].new_context();
  std::vector<communicator> views;
  views.reserve(3);
  for (int rank = 0; rank < members.size(); ++rank)
    views.push_back(job[int(members.peer(rank).index)].establish({members, rank, context}, ""));
  job[1].revoke(views[0]);
  job.run_until([&] { return job[4].is_revoked(views[1]) && job[5].is_revoked(views[2]); });
  for (const int rank : {0, 2, 3}) {
    job.catch_up(1, rank);
    CHECK_FALSE(job[rank].is_revoked(views[0]));
  }
}

TEST_CASE("a member that was left out of an agreement hears so, though the others have freed it",
          "[failure]") {
  constexpr int size = 3;
  local_job job(size, {{"HERALD_PROGRESS", "manual"}});
  duplicate comm(job, size);
  job.catch_up(0, 2);
  job[0].net().connections.hang_up_on({{outcome::peer_failed, {2, 0}, "so says the test"}});
  const auto agree = [&](const std::vector<int>& ranks) {
    std::deque<actors::agreement> calls;
    std::deque<operation> receipts;
    for (const int rank : ranks)
      job[rank].start(calls.emplace_back(comm.make(rank), 1), receipts.emplace_back());
    for (const operation& each : receipts) job.finish(each);
    for (const int rank : ranks) comm.free(rank);
    return calls.back().value.failed;
  };
  CHECK(agree({0, 1}) == std::set{2});
  job.catch_up(0, 1);
  CHECK(agree({2}) == std::set{2});
}

TEST_CASE("agreeing, revoking and freeing over and over takes no more memory", "[failure]") {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  constexpr int rounds = 50; // A sanitizer's allocator shows nothing, so only the rest is checked.
#else
  constexpr int rounds = 1000;
#endif
  constexpr int size = 3;
  local_job job(size, {{"HERALD_PROGRESS", "manual"}});
  const auto repeat = [&] {
    for (int round = 0; round < rounds; ++round) {
      duplicate comm(job, size);
      std::deque<actors::agreement> calls;
      std::array<operation, size> receipts;
      for (int rank = 0; operation& each : receipts) {
        job[rank].start(calls.emplace_back(comm.make(rank), 1), each);
        ++rank;
      }
      job[round % size].revoke(comm.at(round % size));
      for (const operation& each : receipts) job.finish(each);
      REQUIRE(calls.back().value.flags == 1);
    }
    job.catch_up(0, 1);
    return ::mallinfo2().uordblks;
  };
  const std::size_t first = repeat();
  CHECK(repeat() < first + std::size_t{size} * 1000 * 8);
}

} // namespace leftovers_tests
} // namespace herald::test
