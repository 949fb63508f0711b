#include <sys/resource.h>

#include "tests/support/catch.hpp"
#include "tests/support/local_job.hpp"
#include "tests/support/seccomp.hpp"

namespace herald::test {
namespace {

TEST_CASE("what a peer sent before it stopped arrives, and what needs it fails", "[failure]") {
  local_job job(3, {{"HERALD_PROGRESS", EACH_MODE}});
  const bytes last_words = noise(100, 1);
  bytes into(100);
  bytes large(300'000);
  const operation& pending_receive = job.receive(0, 1, 9, into);
  const operation& pending_send = job.send(0, 1, 9, large);
  const operation& from_anyone = job.receive(0, actors::any_source, 8, into);
  job.catch_up(0, 1);
  job.finish(job.send(1, 0, 1, last_words));
  job[1].stop();

  CHECK(job.finish(pending_receive) == outcome::peer_closed);
  CHECK(pending_receive.failure->peer.index == 1);
  CHECK(job.finish(pending_send) == outcome::peer_closed);
  CHECK(job.finish(job.send(0, 1, 9, last_words)) == outcome::peer_closed);
  CHECK(job.finish(job.receive(0, 1, 1, into)) == outcome::success);
  CHECK((into == last_words));
  job.finish(job.send(2, 0, 8, last_words));
  CHECK(job.finish(from_anyone) == outcome::success);
}

TEST_CASE("a first message arrives though its sender has gone before it is noticed", "[failure]") {
  local_job job(2, {{"HERALD_PROGRESS", "manual"}});
  const bytes data = noise(100, 1);
  bytes into(100);
  CHECK(job.send(0, 1, 1, data).settled());
  job[0].stop();
  CHECK(job.finish(job.send(1, 0, 1, data)) == outcome::peer_closed);
  CHECK(job.finish(job.receive(1, 0, 1, into)) == outcome::success);
  CHECK((into == data));
}

TEST_CASE("a peer with no transport in common is unreachable", "[failure]") {
  local_job job(2, {{"HERALD_PROGRESS", EACH_MODE}},
                [](unsigned rank, actors::core_options& options) {
                  if (rank == 1) options.transports.resize(1);
                });
  const operation& send = job.send(0, 1, 0, {});
  CHECK(job.finish(send) == outcome::unreachable);
  CHECK_THAT(send.failure->cause, Catch::Contains("no transport in common"));
}

TEST_CASE("a peer that could not be dialled is turned away, and not left waiting", "[failure]") {
  if (skips_without_seccomp()) return;
  local_job job(2, {{"HERALD_PROGRESS", "manual"}, {"HERALD_CONNECT_TIMEOUT", "50ms"}});
  const bytes large(300'000);
  const operation* send = nullptr;
  without_descriptors([&] { job.finish(*(send = &job.send(0, 1, 0, large))); });
  REQUIRE(job.finish(*send) == outcome::peer_failed);
  CHECK_THAT(send->failure->cause, Catch::Contains("Too many open files"));
  CHECK(job.finish(job.send(1, 0, 0, large)) == outcome::peer_failed);
}

TEST_CASE("a runtime raises its soft limit on descriptors when its links need that", "[failure]") {
  local_job job(2, {{"HERALD_PROGRESS", "manual"}, {"HERALD_TRANSPORTS", GENERATE("shm", "tcp")}});
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  rlimit few{256, files.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &few);
  std::vector<memory::descriptor> hoard;
  while (hoard.emplace_back(::dup(0))) {
  }
  job.catch_up(0, 1);
  ::getrlimit(RLIMIT_NOFILE, &few);
  hoard.clear();
  ::setrlimit(RLIMIT_NOFILE, &files);
  CHECK(few.rlim_cur == 512);
}

TEST_CASE("a rank with no descriptor for a newcomer loses that peer, and goes on", "[failure]") {
  if (skips_without_seccomp()) return;
  local_job job(3, {{"HERALD_PROGRESS", "manual"}, {"HERALD_CONNECT_TIMEOUT", "50ms"}});
  job.catch_up(1, 2);
  bytes nothing;
  const operation& receive = job.receive(1, 0, 0, nothing);
  const operation& send = job.send(0, 1, 0, nothing);
  job[0].wait(actors::purpose("test"), [&] { return send.settled(); });
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  const rlimit few{256, files.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &few);
  const auto wait_with_none_left = [&] {
    std::vector<memory::descriptor> hoard;
    while (hoard.emplace_back(::dup(0))) {
    }
    // This stands in for a hard limit, which could not be undone.
    filter_system_calls(SYS_prlimit64, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW, false);
    job[1].wait(actors::purpose("test"), [&] { return receive.settled(); });
  };
  std::thread(wait_with_none_left).join();
  ::setrlimit(RLIMIT_NOFILE, &files);
  REQUIRE(receive.result == outcome::peer_failed);
  CHECK_THAT(receive.failure->cause, Catch::Contains("Too many open files"));
  job.catch_up(1, 2);
}

/// Fails in a letter's handler, or in a lent one.
class faulty_transport final : public transport::transport {
public:
  explicit faulty_transport(bool in_letter) : in_letter_(in_letter) {}

  void open(herald::transport::host& owner) override { host_ = &owner; }
  void disconnect(actors::peer_id /*peer*/) override {}
  void connect(actors::peer_id peer, std::string_view /*address*/) override {
    if (in_letter_) throw std::runtime_error("the wire melted");
    host_->connected(peer, {});
  }
  herald::transport::post_result post(actors::peer_id /*to*/,
                                      const herald::transport::frame_header& /*header*/,
                                      const memory::buffer& /*payload*/, std::size_t /*offset*/,
                                      herald::transport::urgency /*level*/) override {
    throw std::runtime_error("the wire melted");
  }
  bool read(actors::peer_id /*from*/, std::uint64_t /*address*/, std::span<std::byte> /*into*/,
            std::size_t /*whole_bytes*/) override {
    return false;
  }
  std::size_t poll() override { return 0; }
  void on_readable(int /*fd*/) override {}
  void wake_peers(bool /*for_room*/) override {}
  void arm(herald::transport::audience /*waiting*/) override {}

private:
  herald::transport::host* host_ = nullptr;
  bool in_letter_;
};

TEST_CASE("when an actor fails, the supervisor says why and ends every wait", "[failure]") {
  const bool in_letter = GENERATE(true, false);
  std::string log;
  local_job job(1, {{"HERALD_PROGRESS", EACH_MODE}}, [&](unsigned, actors::core_options& options) {
    options.transports[0].mechanism = std::make_unique<faulty_transport>(in_letter);
    options.log = [&](std::string_view line) { log = line; };
  });
  const operation& probe = job.look(0, 0, 1, action::probe);
  bool settled = true;
  std::jthread waiter(
      [&] { settled = job[0].wait(actors::purpose("test"), [&] { return probe.settled(); }); });
  job.send(0, 0, 0, {});
  waiter.join();
  CHECK_FALSE(settled);
  CHECK(job[0].halted());
  CHECK(log == "the runtime stops, because its self actor failed: the wire melted");
}

TEST_CASE("stopping a runtime wakes all that wait in it", "[failure]") {
  local_job job(1, {{"HERALD_PROGRESS", EACH_MODE}, {"HERALD_SPIN", "0"}});
  std::atomic<int> woken = 0;
  std::array<std::jthread, 3> waiters;
  for (std::jthread& each : waiters) {
    each = std::jthread(
        [&] { woken += job[0].wait(actors::purpose("test"), [] { return false; }) ? 0 : 1; });
  }
  job.catch_up(0, 0);
  job[0].stop();
  for (std::jthread& each : waiters) each.join();
  CHECK(woken == 3);
}

} // namespace
} // namespace herald::test
