// Ports that go down under running jobs, and rails that do not work.

#include <future>

#include "tests/verbs/verbs_job.hpp"

namespace herald::test {
namespace {

/// The test's time limit ends this if RDMA never takes the messages.
void pass_until_pulled(verbs_job& job, const char* counter = "pulled_bytes") {
  for (const growth moved(counter); moved() == 0 || verbs_count("links_on_tcp") != 0;)
    job.pass(600'000);
}

TEST_CASE("an idle link outlasts a port's flap", "[.verbs]") {
  verbs_job job(2, {{"HERALD_PROGRESS", EACH_MODE}, {"HERALD_VERBS_DEVICES", "rxe0"}});
  {
    const outage cut("rail0");
    for (int i = 0; i < 100; ++i) job[i % 2].poll();
  }
  exchange_in_order(job, 20, [] {});
  pass_until_pulled(job);
}

TEST_CASE("frames go on over tcp while their one rail is down, and then return to it", "[.verbs]") {
  verbs_job job(2, {{"HERALD_PROGRESS", EACH_MODE},
                    {"HERALD_VERBS_DEVICES", "rxe0"},
                    {"HERALD_PEER_TIMEOUT", "2s"}});
  pass_until_pulled(job);
  std::optional<outage> cut;
  exchange_in_order(job, 100, [&] { cut.emplace("rail0"); });
  CHECK(verbs_count("links_on_tcp") == 2);
  CHECK(verbs_count("resent_frames") > 0);
  exchange_in_order(job, 100, [&] { cut.reset(); });
  pass_until_pulled(job);
}

TEST_CASE("a link moves to the rail that is left, and stripes again when the other returns",
          "[.verbs]") {
  verbs_job job(2,
                {{"HERALD_LARGE_PATH", GENERATE("pull", "push")}, {"HERALD_PEER_TIMEOUT", "2s"}});
  const std::string lost = GENERATE("rail0", "rail1");
  job.pass(600'000);
  REQUIRE(verbs_count("striped_bytes") > 0);
  {
    std::optional<outage> cut;
    exchange_in_order(job, 100, [&] { cut.emplace(lost); });
    while (verbs_count("links_on_tcp") != 0) job.pass(8);
    const growth staged("staged_out_bytes");
    job.pass(600'000);
    CHECK(staged() == 0);
  }
  pass_until_pulled(job, "striped_bytes");
}

TEST_CASE("a new link takes the rail that is left", "[.verbs]") {
  verbs_job job(3, {{"HERALD_PROGRESS", "auto"}});
  const outage cut("rail0");
  job.catch_up(0, 2);
  CHECK(verbs_count("queue_pairs") == 4);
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

TEST_CASE("a rank that stops waits until a slow peer has the frames that took tcp", "[.verbs]") {
  verbs_job job(2, {{"HERALD_VERBS_DEVICES", "rxe0"}, {"HERALD_PEER_TIMEOUT", "2s"}});
  const outage cut("rail0");
  while (verbs_count("links_on_tcp") != 2) job.pass(8);
  const bytes data = noise(30'000, 1);
  int sent = 0;
  for (;; ++sent) { // Its credit is for more than the peer's socket takes.
    const operation& sending = job.send(0, 1, 1, data);
    for (int i = 0; i < 100 && !sending.settled(); ++i) job[0].poll();
    if (!sending.settled()) break;
  }
  auto stopped = std::async(std::launch::async, [&] { job[0].stop(); });
  // That is longer than it waits for anything else.
  CHECK(stopped.wait_for(std::chrono::seconds(6)) == std::future_status::timeout);
  while (stopped.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) job[1].poll();
  for (int i = 0; i < sent; ++i) {
    bytes into(data.size());
    REQUIRE(job.finish(job.receive(1, 0, 1, into)) == outcome::success);
    CHECK((into == data));
  }
}

// jobs_test.cpp runs these with other_adapters.cpp.

TEST_CASE("frames keep their order while queue pairs keep failing", "[.flaky_adapter]") {
  const auto [mode, datagrams] = GENERATE(table<std::string, std::string>(
      {{"auto", "off"}, {"thread", "off"}, {"manual", "off"}, {"auto", "on"}}));
  verbs_job job(2, {{"HERALD_PROGRESS", mode}, {"HERALD_VERBS_DATAGRAM", datagrams}});
  for (int round = 0; round < 3; ++round) {
    exchange_in_order(job, 100, [] {});
    while (verbs_count("links_on_tcp") != 0) job.pass(8);
  }
  CHECK(verbs_count("resent_frames") > 0);
}

TEST_CASE("large messages are pulled over the one rail that works", "[.dead_rail]") {
  verbs_job job(2, {{"HERALD_LARGE_PATH", "pull"}});
  job.pass(600'000);
  CHECK(verbs_count("pulled_bytes") == 600'000);
  CHECK(verbs_count("striped_bytes") == 0);
  CHECK(verbs_count("staged_out_bytes") == 0);
}

} // namespace
} // namespace herald::test
