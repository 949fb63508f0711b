// Ports that go down under running jobs.

#include "tests/support/shell.hpp"
#include "tests/verbs/verbs_job.hpp"

namespace herald::test {
namespace {

/// Takes one of the guest's interfaces down for a while.
class outage {
public:
  explicit outage(const std::string& interface) : command_("ip link set " + interface) {
    REQUIRE(shell(command_ + " down").status == 0);
  }
  outage(const outage&) = delete;
  outage& operator=(const outage&) = delete;
  ~outage() { shell(command_ + " up"); }

private:
  std::string command_;
};

TEST_CASE("a port that goes down ends its links' operations, and is named", "[.verbs]") {
  verbs_job job(2, {{"HERALD_PROGRESS", EACH_MODE}, {"HERALD_VERBS_DEVICES", "rxe0"}});
  bytes large(600'000);
  const operation& send = job.send(0, 1, 1, large);
  const operation& receive = job.receive(1, 0, 2, large);
  job.catch_up(0, 1);
  const outage cut("rail0");
  for (const operation* each : {&send, &receive}) {
    REQUIRE(job.finish(*each) == outcome::peer_failed);
    CHECK_THAT(each->failure->cause, Catch::Contains("port rxe0:1 has gone down"));
  }
  CHECK(verbs_count("registered_bytes") == 0);
}

TEST_CASE("losing a further rail only costs speed, even with a stripe on it", "[.verbs]") {
  verbs_job job(2, {{"HERALD_LARGE_PATH", GENERATE("pull", "push")}});
  job.pass(600'000);
  REQUIRE(verbs_count("striped_bytes") > 0);
  const outage cut("rail1"); // Nobody has polled since, so the next stripe goes there too.
  job.pass(600'000);
  const growth striped("striped_bytes");
  const growth staged("staged_out_bytes");
  job.pass(600'000);
  CHECK(striped() == 0);
  CHECK(staged() == 0);
}

TEST_CASE("a new link takes the rail that is left", "[.verbs]") {
  verbs_job job(3);
  const outage cut("rail0");
  bytes nothing;
  REQUIRE(job.finish(job.receive(1, 0, 1, nothing)) == outcome::peer_failed);
  const operation& send = job.send(0, 2, 1, nothing);
  CHECK(job.finish(job.receive(2, 0, 1, nothing)) == outcome::success);
  CHECK(job.finish(send) == outcome::success);
}

TEST_CASE("what a peer sent over verbs before it stopped arrives", "[.verbs]") {
  verbs_job job(2, {{"HERALD_PROGRESS", GENERATE("auto", "thread")}});
  const bytes data = noise(5000, 1);
  bytes into(data.size());
  for (int i = 0; i < 100; ++i) job.finish(job.send(0, 1, 1, data));
  job[0].stop();
  for (int i = 0; i < 100; ++i) REQUIRE(job.finish(job.receive(1, 0, 1, into)) == outcome::success);
  CHECK(job.finish(job.receive(1, 0, 1, into)) == outcome::peer_closed);
}

} // namespace
} // namespace herald::test
