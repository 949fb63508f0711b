// Rank 1 makes no call in these, as if it were computing. A lost wake-up is a hang.

#include "tests/verbs/verbs_job.hpp"

namespace herald::test {
namespace {

void sleep_until_done(verbs_job& job, const operation& send) {
  REQUIRE(job[0].wait_for("test", send));
  REQUIRE(send.result == outcome::success);
}

TEST_CASE("a large message reaches a rank that is computing, on any path", "[.verbs]") {
  verbs_job job(2, {{"HERALD_PROGRESS", "auto"},
                    {"HERALD_SPIN", "0"},
                    {"HERALD_LARGE_PATH", GENERATE("pull", "push", "stream")}});
  const bytes data = noise(3'000'000, 1);
  bytes into(data.size());
  for (int round = 0; round < 3; ++round) {
    const operation& receive = job.receive(1, 0, 1, into);
    sleep_until_done(job, job.send(0, 1, 1, data));
    REQUIRE(job.finish(receive) == outcome::success);
    REQUIRE((into == data));
  }
  CHECK(verbs_count("nudges") > 0);
}

TEST_CASE("a rank that is computing takes more small messages than it has buffers", "[.verbs]") {
  verbs_job job(2, {{"HERALD_PROGRESS", "auto"}, {"HERALD_SPIN", "0"}});
  const bytes data(8);
  for (int i = 0; i < 1500; ++i) sleep_until_done(job, job.send(0, 1, 1, data));
  CHECK(verbs_count("refills") > 10);
}

/// No sender's window is full, so only the adapter's event can wake the receiver.
TEST_CASE("a rank that is computing takes messages from more senders than its buffers serve",
          "[.verbs]") {
  constexpr int senders = 7;
  verbs_job job(senders + 1,
                {{"HERALD_PROGRESS", "auto"}, {"HERALD_SPIN", "0"}, {"HERALD_VERBS_RAILS", "1"}});
  for (int from = 1; from <= senders; ++from) job.catch_up(0, from);
  const growth arrivals("receive_completions");
  const bytes data(8);
  for (int i = 0; i < 50 * senders; ++i) job.send(1 + i % senders, 0, 1, data);
  while (arrivals() < 50 * senders - 192) std::this_thread::yield();
  CHECK(verbs_count("refills") > 0);
}

} // namespace
} // namespace herald::test
