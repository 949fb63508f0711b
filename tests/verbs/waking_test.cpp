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

} // namespace
} // namespace herald::test
