// Links whose frames go as datagrams.

#include <malloc.h>

#include <filesystem>

#include "tests/verbs/verbs_job.hpp"

namespace herald::test {
namespace {

/// A budget of 2 leaves no queue pair for a connection.
config::text_map on_datagrams(config::text_map settings = {}) {
  settings.insert({{"HERALD_VERBS_DATAGRAM", "on"},
                   {"HERALD_VERBS_QUEUE_PAIRS", "2"},
                   {"HERALD_VERBS_RAILS", "1"},
                   {"HERALD_PROGRESS", "auto"},
                   {"HERALD_TCP_IDLE", "10ms"}});
  return settings;
}

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

void pass(verbs_job& job, int from, int to, std::size_t size) {
  const bytes data = noise(size, size);
  bytes into(size);
  const operation& sending = job.send(from, to, 1, data);
  REQUIRE(job.finish(job.receive(to, from, 1, into)) == outcome::success);
  REQUIRE(job.finish(sending) == outcome::success);
  REQUIRE((into == data));
}

// jobs_test.cpp also runs those that are [lossy] with other_adapters.cpp.

TEST_CASE("datagrams carry messages of all sizes in order", "[.verbs][lossy]") {
  verbs_job job(2, on_datagrams({{"HERALD_PROGRESS", EACH_MODE}}));
  exchange_in_order(job, 60, [] {});
  CHECK(verbs_count("links_on_datagrams") == 2);
  CHECK(verbs_count("links_on_tcp") + verbs_count("resent_frames") == 0);
  if (std::getenv("ADAPTER") != nullptr) CHECK(verbs_count("resent_datagrams") > 0);
}

TEST_CASE("a busy link moves to a connection, and its messages keep their order",
          "[.verbs][lossy]") {
  verbs_job job(2, on_datagrams({{"HERALD_VERBS_QUEUE_PAIRS", "auto"}}));
  CHECK(verbs_count("links_on_datagrams") == 2);
  while (verbs_count("links_on_datagrams") != 0) exchange_in_order(job, 40, [] {});
  while (verbs_count("links_on_tcp") != 0) job.pass(8);
  exchange_in_order(job, 20, [] {});
  CHECK(verbs_count("links_on_datagrams") == 0);
}

TEST_CASE("queue pairs, registered memory and sockets stay flat as peers grow", "[.verbs]") {
  constexpr int size = 12;
  verbs_job job(size, on_datagrams());
  const auto connect = [&](int from_distance, int to_distance) {
    for (int distance = from_distance; distance <= to_distance; ++distance) {
      for (int rank = 0; rank < size; ++rank) job.catch_up(rank, (rank + distance) % size);
    }
    job.run_until([&] { return verbs_count("links_paused") == verbs_count("links_made"); });
  };
  const std::ptrdiff_t descriptors = open_descriptors() - 2;
  connect(1, 2);
  const growth buffers("buffer_bytes");
  const std::size_t heap = ::mallinfo2().uordblks;
  connect(3, size / 2);
  job.run_until([&] { return open_descriptors() <= descriptors + 2; });
  CHECK(verbs_count("links_on_datagrams") == size * (size - 1UL));
  CHECK(verbs_count("queue_pairs") == size);
  CHECK(buffers() == 0);
  CHECK((::mallinfo2().uordblks - heap) / (size * (size - 5UL)) < 8000); // All layers' records.
}

TEST_CASE("large messages are not copied, though there are more peers than queue pairs to lend",
          "[.verbs]") {
  constexpr int size = 7;
  constexpr std::size_t large = 400'000;
  verbs_job job(size, on_datagrams({{"HERALD_VERBS_QUEUE_PAIRS", "16"}}));
  for (int round = 0; round < 2; ++round) {
    for (int peer = 1; peer < size; ++peer) {
      pass(job, round == 0 ? peer : 0, round == 0 ? 0 : peer, large);
      // Rank 0 keeps two of its four, and each has another at its far end.
      job.run_until([&] { return verbs_count("queue_pairs") <= size + 2 * 2; });
    }
  }
  CHECK(verbs_count("pulled_bytes") == 2 * large * (size - 1));
  CHECK(verbs_count("staged_out_bytes") < large);
  CHECK(verbs_count("failed_completions") == 0);
}

TEST_CASE("past the budget links take datagrams, and a busy one takes an idle one's place",
          "[.verbs]") {
  verbs_job job(
      3, on_datagrams({{"HERALD_VERBS_DATAGRAM", "auto"}, {"HERALD_VERBS_QUEUE_PAIRS", "3"}}));
  CHECK(verbs_count("links_on_datagrams") == 0);
  job.catch_up(0, 2);
  CHECK(verbs_count("links_on_datagrams") == 2);
  for (bool is_connected = false; !is_connected;) {
    for (int i = 0; i < 300; ++i) pass(job, 0, 2, 8);
    const growth arrivals("receive_completions");
    pass(job, 0, 2, 8000); // A connection takes that in one send, and datagrams in two.
    is_connected = arrivals() == 1 && verbs_count("links_on_tcp") == 0;
  }
  job.catch_up(0, 1);
  CHECK(verbs_count("links_on_datagrams") == 2);
}

TEST_CASE("datagrams move to the rail that is left", "[.verbs]") {
  verbs_job job(2, on_datagrams({{"HERALD_VERBS_RAILS", "2"}, {"HERALD_LARGE_PATH", "stream"}}));
  job.run_until([&] { return verbs_count("links_paused") != 0; });
  std::optional<outage> cut;
  exchange_in_order(job, 40, [&] { cut.emplace("rail0"); });
  CHECK(verbs_count("resent_frames") > 0);
  while (verbs_count("links_on_tcp") != 0) job.pass(8);
  CHECK(verbs_count("links_on_datagrams") == 2);
}

TEST_CASE("datagrams reach a rank that is computing", "[.verbs][lossy]") {
  verbs_job job(2, on_datagrams({{"HERALD_SPIN", "0"}, {"HERALD_LARGE_PATH", "stream"}}));
  const bytes data = noise(500'000, 1);
  bytes into(data.size());
  const operation& receive = job.receive(1, 0, 1, into);
  REQUIRE(job[0].wait_for("test", job.send(0, 1, 1, data)));
  job[0].stop();
  REQUIRE(job.finish(receive) == outcome::success);
  CHECK((into == data));
}

TEST_CASE("a rank that leaves says so, though no connection is left", "[.verbs]") {
  verbs_job job(2, on_datagrams());
  job.run_until([&] { return verbs_count("links_paused") == 2; });
  job[1].stop();
  bytes into(8);
  const operation& receiving = job.receive(0, 1, 1, into);
  REQUIRE(job[0].wait_for("test", receiving));
  CHECK(receiving.result == outcome::peer_closed);
}

} // namespace
} // namespace herald::test
