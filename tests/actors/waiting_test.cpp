// Sleeping and waking. A lost wake-up shows as a hang, which the test's time limit ends.

#include <future>

#include "tests/support/catch.hpp"
#include "tests/support/local_job.hpp"

namespace herald::test {
namespace {

/// Bounces messages of all sizes off the other rank, pausing at random so that it may fall asleep.
int bounce(actors::core& core, unsigned lane, int rounds) {
  const actors::communicator world = core.world();
  dice sizes(lane);
  dice pauses(lane + 100 * static_cast<unsigned>(world.rank + 1));
  int correct = 0;
  for (int round = 0; round < rounds; ++round) {
    const bytes data = noise(sizes.one_in(20) ? sizes.below(150'000) : sizes.below(100), lane);
    bytes into(data.size());
    operation work;
    if (sizes.below(2) == static_cast<unsigned>(world.rank)) {
      work.kind = pauses.one_in(4) ? action::send_synchronous : action::send;
      work.data = memory::buffer::of(data.data(), data.size());
      world.aim(work, 1 - world.rank, lane);
    } else {
      work.kind = action::receive;
      work.data = {into.data(), into.size()};
      world.expect(work, 1 - world.rank, lane, 0);
    }
    if (pauses.one_in(10)) std::this_thread::sleep_for(std::chrono::microseconds(pauses.below(60)));
    core.start(work);
    if (pauses.one_in(10)) std::this_thread::yield();
    core.wait(actors::purpose("test"), [&] { return work.settled(); });
    if (work.result == outcome::success && (work.is_send() || into == data)) ++correct;
  }
  return correct;
}

TEST_CASE("no wake-up is lost among threads that keep falling asleep", "[waiting]") {
  const std::string mode = EACH_MODE;
  const std::string spin = GENERATE("0", "5us");
  const unsigned lanes = GENERATE(1U, 4U);
  CAPTURE(mode, spin, lanes);
  constexpr int rounds = 2000;
  const local_job job(2, {{"HERALD_PROGRESS", mode},
                          {"HERALD_SPIN", spin},
                          {"HERALD_LONG_SPIN", "0"},
                          {"HERALD_TAKEOVER", "20us"},
                          {"HERALD_SHM_WIDE_BUDGET", "0"},
                          {"HERALD_UNEXPECTED_BUDGET", "64K"}});
  std::atomic<int> correct = 0;
  std::vector<std::jthread> threads;
  for (unsigned lane = 0; lane < lanes; ++lane) {
    for (const int rank : {0, 1})
      threads.emplace_back([&, rank, lane] { correct += bounce(job[rank], lane, rounds); });
  }
  threads.clear();
  CHECK(correct == 2 * rounds * static_cast<int>(lanes));
}

TEST_CASE("callers that fill an actor's queue wait for room, and lose nothing", "[waiting]") {
  const local_job job(1, {{"HERALD_PROGRESS", EACH_MODE}});
  std::atomic<int> settled = 0;
  std::array<std::jthread, 4> callers;
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      std::vector<operation> probes(20'000);
      for (operation& each : probes) {
        each.kind = action::try_probe;
        job[0].world().expect(each, 0, 0, 0);
        job[0].start(each);
      }
      for (const operation& each : probes)
        settled += job[0].wait(actors::purpose("test"), [&] { return each.settled(); }) ? 1 : 0;
    });
  }
  for (std::jthread& caller : callers) caller.join();
  CHECK(settled == 80'000);
}

TEST_CASE("a cancellation that races with completion leaves its waiter one clear result",
          "[waiting]") {
  local_job job(1, {{"HERALD_PROGRESS", EACH_MODE}, {"HERALD_SPIN", "0"}});
  bytes nothing;
  for (std::uint64_t tag = 0; tag < 300; ++tag) {
    operation& receive = job.receive(0, 0, tag, nothing);
    const std::jthread canceller([&] { job[0].cancel_if_pending(receive); });
    job.send(0, 0, tag, nothing);
    REQUIRE(job[0].wait(actors::purpose("test"), [&] { return receive.settled(); }));
    if (receive.result == outcome::cancelled) job.finish(job.receive(0, 0, tag, nothing));
  }
  job.catch_up(0, 0);
  CHECK(local_job::count("", "budget_used_bytes") == 0);
}

TEST_CASE("transfers finish while no caller is inside Herald", "[waiting]") {
  local_job job(2, {{"HERALD_PROGRESS", GENERATE("auto", "thread")},
                    {"HERALD_LARGE_PATH", GENERATE("stream", "pull")}});
  const bytes data = noise(3 << 20, 1);
  bytes into(data.size());
  const bytes small(8);
  std::vector<const operation*> all{&job.receive(1, 0, 1, into), &job.send(0, 1, 1, data)};
  for (int i = 0; i < 3000; ++i)
    all.push_back(&job.send(0, 1, 2, small)); // More than a ring holds.
  for (const operation* each : all) {
    while (!each->settled()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  CHECK((into == data));
}

TEST_CASE("in manual mode nothing moves without a caller", "[waiting]") {
  local_job job(2, {{"HERALD_PROGRESS", "manual"}});
  bytes data(8);
  const operation& receive = job.receive(1, 0, 1, data);
  job.send(0, 1, 1, data);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  CHECK_FALSE(receive.settled());
  CHECK(job.finish(receive) == outcome::success);
}

TEST_CASE("a waiter with nothing to do sleeps once, until its deadline", "[waiting]") {
  const local_job job(1, {{"HERALD_PROGRESS", GENERATE("auto", "manual")}, {"HERALD_SPIN", "0"}});
  const actors::time_point deadline =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
  CHECK_FALSE(job[0].wait(actors::purpose("test"), [] { return false; }, deadline));
  CHECK(std::chrono::steady_clock::now() >= deadline);
  CHECK(local_job::count("", "sleeps") == 1);
}

TEST_CASE("in thread mode callers only send mail", "[waiting]") {
  local_job job(1, {{"HERALD_PROGRESS", "thread"}});
  job.finish(job.look(0, 0, 0, action::try_probe));
  CHECK(local_job::count("request_handler", "mailed_messages") == 1);
  CHECK(local_job::count("request_handler", "lent_messages") == 0);
}

actors::clock clock_showing(actors::time_point& now) {
  return {[](void* at) { return *static_cast<actors::time_point*>(at); }, &now};
}

TEST_CASE("a waiter spins, chases, yields and sleeps, but on a crowded host never spins",
          "[waiting]") {
  using advice = actors::backoff::advice;
  actors::time_point now;
  const actors::clock time = clock_showing(now);
  const bool crowded = GENERATE(false, true);
  actors::backoff pace(time, std::chrono::microseconds(200));
  std::vector<advice> phases;
  for (; phases.empty() || phases.back() != advice::sleep; now += std::chrono::nanoseconds(50)) {
    const advice next = pace.next(crowded);
    if (phases.empty() || phases.back() != next) phases.push_back(next);
  }
  CHECK(phases == (crowded ? std::vector{advice::yield, advice::sleep}
                           : std::vector{advice::look, advice::spin, advice::wake_peers,
                                         advice::yield, advice::sleep}));
}

TEST_CASE("a long spin yields now and then, and ends at its limit or when its core is wanted",
          "[waiting]") {
  using namespace std::chrono_literals;
  using advice = actors::backoff::advice;
  actors::time_point now;
  const actors::clock time = clock_showing(now);
  const bool is_wanted = GENERATE(false, true);
  actors::backoff pace(time, 200us, 10ms);
  int yields = 0;
  for (advice next{}; (next = pace.next(false)) != advice::sleep; now += 50ns) {
    if (next != advice::yield || !pace.spins_long()) continue;
    ++yields;
    if (is_wanted) now += 15us;
  }
  CHECK(yields == (is_wanted ? 4 : 489));
  CHECK((now.time_since_epoch() >= 10ms) == !is_wanted);
}

TEST_CASE("on a crowded host a waiter goes on yielding, until another thread keeps the core",
          "[waiting]") {
  using namespace std::chrono_literals;
  using advice = actors::backoff::advice;
  actors::time_point now;
  const actors::clock time = clock_showing(now);
  const bool is_wanted = GENERATE(false, true);
  actors::backoff pace(time, 200us, 10ms);
  std::vector<advice> phases;
  for (; phases.empty() || phases.back() != advice::sleep; now += 2us) {
    const advice next = pace.next(true);
    if (phases.empty() || phases.back() != next) phases.push_back(next);
    if (is_wanted && now.time_since_epoch() == 1ms) now += 1ms;
  }
  CHECK(phases == std::vector{advice::yield, advice::ask_for_room, advice::yield, advice::sleep});
  CHECK((now.time_since_epoch() >= 10ms) == !is_wanted);
  CHECK(pace.spins_long() == !is_wanted); // Which makes it one in vain.
}

TEST_CASE("long spins stop after one in vain, until they would have served again", "[waiting]") {
  using namespace std::chrono_literals;
  actors::long_spin_guard guard(200us, 10ms);
  CHECK(guard.allowance() == 10ms);
  for (const actors::duration length : {1'000'000us, 50us, 50us, 1000us, 1'000'000us, 1000us}) {
    guard.note_wait(length);
    CHECK(guard.allowance() == 0ms);
  }
  guard.note_wait(5ms);
  CHECK(guard.allowance() == 10ms);
}

TEST_CASE("a caller is expected back only after quick waits, beside old sleepers", "[waiting]") {
  using namespace std::chrono_literals;
  actors::wait_streaks streaks(1ms);
  actors::time_point now(1s);
  const auto after_waits_of = [&](actors::duration length) {
    do now += length;
    while (!streaks.count_wait());
    return streaks.expects_caller(now);
  };
  CHECK(!after_waits_of(1us)); // Nothing tells when these began.
  CHECK(after_waits_of(1us));
  CHECK(!after_waits_of(100us));
  streaks.note_sleeper(now);
  streaks.note_sleeper(now - 1s);
  CHECK(!after_waits_of(1us));
  CHECK(!after_waits_of(1ms));
  CHECK(after_waits_of(1us));
}

TEST_CASE("one who waits for a runtime's thread soon yields, and still wakes it", "[waiting]") {
  using advice = actors::backoff::advice;
  actors::time_point now;
  const actors::clock time = clock_showing(now);
  actors::backoff pace(time, std::chrono::microseconds(200));
  int steps = 0;
  while (steps < 1000 && pace.next(false, true) != advice::yield) ++steps;
  CHECK(steps < 100);
  for (const advice expected : {advice::yield, advice::wake_peers, advice::yield}) {
    CHECK(pace.next(false, true) == expected);
    now += std::chrono::microseconds(70);
  }
  CHECK(pace.next(false, true) == advice::sleep);
}

TEST_CASE("repeated slow yields bar yielding for a while, and a lone one does not", "[waiting]") {
  using namespace std::chrono_literals;
  actors::yield_guard guard;
  const actors::time_point start(1s);
  guard.note_yield(start, start + 3ms);
  CHECK(guard.allows(start + 3ms));
  for (int i = 0; i < 8; ++i) guard.note_yield(start, start + 3ms);
  CHECK_FALSE(guard.allows(start + 10ms));
  CHECK(guard.allows(start + 1s));

  actors::yield_guard among_many(40);
  for (int i = 0; i < 100; ++i) among_many.note_yield(start, start + 3ms);
  CHECK(among_many.allows(start + 10ms));
}

TEST_CASE("ranks that take turns to compute on one processor go on yielding", "[waiting]") {
  using namespace std::chrono_literals;
  const bool computes = GENERATE(false, true);
  actors::yield_guard guard(2);
  actors::time_point now;
  for (int i = 0; i < 20; ++i, now += 3ms) {
    now += computes ? 2ms : 10us;
    guard.note_yield(now, now + 3ms);
  }
  CHECK(guard.allows(now) == computes);
}

TEST_CASE("a thread that has long slept is served after a busy one has left", "[waiting]") {
  const local_job job(2, {{"HERALD_LONG_SPIN", "0"}});
  const auto transfer = [&](int rank, action kind, std::uint64_t tag) {
    operation work;
    work.kind = kind;
    const actors::communicator world = job[rank].world();
    kind == action::send ? world.aim(work, 1 - rank, tag) : world.expect(work, 1 - rank, tag, 0);
    return job[rank].perform("test", work) && work.result == outcome::success;
  };
  for (int round = 0; round < 5; ++round) {
    auto sleeper = std::async(std::launch::async, transfer, 0, action::receive, 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    auto echo = std::async(std::launch::async, [&] {
      for (int i = 0; i < 500; ++i) {
        if (!transfer(1, action::receive, 0) || !transfer(1, action::send, 0)) return false;
      }
      return true;
    });
    for (int i = 0; i < 500; ++i)
      REQUIRE((transfer(0, action::send, 0) && transfer(0, action::receive, 0)));
    REQUIRE(echo.get());
    REQUIRE(transfer(1, action::send, 1));
    CHECK(sleeper.get());
  }
}

} // namespace
} // namespace herald::test
