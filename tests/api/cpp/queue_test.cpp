#include <sys/select.h>

#include <atomic>
#include <future>
#include <random>
#include <thread>

#include "tests/api/cpp/ranks.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

TEST_CASE_METHOD(ranks, "a callback runs once, in a poll, and may start more") {
  std::vector<std::string> events;
  world.async_send("one"sv, {.to = next}).then(queue, [&](const result<status>& sent) {
    events.push_back(std::to_string(sent->bytes));
    world.async_receive().then(
        queue, [&](const result<message>& got) { events.emplace_back(got->text()); });
    CHECK(queue.poll() == 0);
    CHECK_THROWS_AS(queue.run(), bad_result);
  });
  meet();
  CHECK(events.empty());
  queue.run();
  CHECK(events == std::vector{"3"s, "one"s});
}

TEST_CASE_METHOD(ranks, "every kind of operation takes a callback, also one that was refused") {
  int succeeded = 0;
  int refused = 0;
  const auto count = [&](const auto& outcome) { ++(outcome ? succeeded : refused); };
  world.async_probe().then(queue, count);
  world.async_barrier().then(queue, count);
  queue.async_sleep(1ms).then(queue, count);
  world.async_send("x"s, {.to = next}).then(queue, count);
  world.async_send("x"s, {}).then(queue, count);
  operation<>().then(queue, count);
  queue.run();
  CHECK(succeeded == 4);
  CHECK(refused == 2);
}

TEST_CASE_METHOD(ranks, "the descriptor is quiet until a message comes, and again soon after") {
  bool received = false;
  world.async_receive().then(queue, [&](const auto& got) { received = static_cast<bool>(got); });
  meet();
  cool_down();
  CHECK_FALSE(received);
  CHECK(world.async_barrier().wait());
  world.send("wake"sv, {.to = next}).value();
  while (!received) {
    fd_set set;
    FD_ZERO(&set);
    FD_SET(queue.fd(), &set);
    REQUIRE(::select(queue.fd() + 1, &set, nullptr, nullptr, nullptr) == 1);
    queue.poll();
  }
  cool_down();
}

TEST_CASE("once the hot period is over, one empty poll quietens the descriptor") {
  ranks job(settings{{"HERALD_HOT_PERIOD", "100ms"}});
  job.queue.post([] {});
  CHECK(job.readable(0ms));
  CHECK(job.queue.poll() == 1);
  CHECK(job.readable(0ms));
  CHECK(job.queue.poll() == 0);
  std::this_thread::sleep_for(101ms);
  CHECK(job.readable(0ms));
  CHECK(job.queue.poll() == 0);
  CHECK_FALSE(job.readable(0ms));
  job.job.stop();
}

// Each message comes about when its receiver cools, and is the only thing that can wake it.
TEST_CASE("no wake-up is lost at the end of the hot period") {
  ranks job(settings{{"HERALD_HOT_PERIOD", GENERATE("0", "5us")}});
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    bool received = false;
    job.world.async_receive().then(job.queue,
                                   [&](const auto& got) { received = static_cast<bool>(got); });
    const auto pass_on = [&] {
      const auto until = std::chrono::steady_clock::now() + random() % 12'000 * 1ns;
      while (std::chrono::steady_clock::now() < until) {
      }
      static_cast<void>(job.world.async_send(std::string(random() % 64 == 0 ? 100'000 : 1, 'x'),
                                             {.to = job.next}));
    };
    if (job.world.rank() == 0) pass_on();
    while (!received) {
      REQUIRE(job.readable(60s));
      job.queue.poll();
    }
    if (job.world.rank() != 0) pass_on();
  }
}

TEST_CASE_METHOD(ranks, "a poll does bounded work, however much is ready") {
  constexpr std::size_t count = 5000;
  std::size_t run = 0;
  for (std::size_t i = 0; i < count; ++i) world.send("x"sv, {.to = world.rank()}).value();
  const auto take_all = [&]() -> task<> {
    for (; run < count; ++run) (co_await world.async_receive()).value();
  };
  const std::function<void()> again = [&] {
    if (run < count) queue.post(again);
  };
  queue.spawn(take_all());
  queue.post(again);
  while (!queue.idle()) {
    const std::size_t before = run;
    REQUIRE(readable(60s));
    REQUIRE(queue.poll() <= 64);
    REQUIRE(run - before <= 200);
  }
  CHECK(run == count);
}

TEST_CASE_METHOD(ranks, "a large message reaches a rank whose loop is busy elsewhere") {
  if (!has_background_thread()) return;
  std::vector<char> into(1'000'000);
  if (world.rank() == 1)
    world.async_receive(into).then(queue, [](const auto& got) { got.value(); });
  meet();
  cool_down();
  if (world.rank() == 0) world.send(into, {.to = 1}).value();
  // Starting a runtime waits for all ranks, and does nothing for this one.
  CHECK(runtime::start());
  queue.run();
}

TEST_CASE_METHOD(ranks, "what a callback throws comes out of its poll, and the others still run") {
  int run = 0;
  queue.post([] { throw std::logic_error("first"); });
  queue.post([&] { ++run; });
  CHECK_THROWS_WITH(queue.poll(), "first");
  CHECK(readable(0ms));
  queue.run();
  CHECK(run == 1);
}

TEST_CASE_METHOD(ranks,
                 "a callback runs when it is cancelled, its queue ends or its runtime stops") {
  std::vector<errc> ends;
  const auto note = [&](const auto& outcome) { ends.push_back(outcome.error().code()); };
  const canceller first = world.async_receive().then(queue, note);
  first.cancel();
  queue.run();
  first.cancel();
  {
    completion_queue brief = completion_queue::open(world).value();
    world.async_receive().then(brief, [&](const auto& outcome) {
      note(outcome);
      world.async_probe().then(brief, note);
    });
  }
  world.async_receive().then(queue, note);
  cool_down();
  job.stop();
  CHECK(readable(0ms));
  queue.run();
  cool_down();
  world.async_receive().then(queue, note);
  CHECK(readable(0ms));
  queue.run();
  CHECK(ends == std::vector{errc::cancelled, errc::cancelled, errc::cancelled, errc::stopped,
                            errc::stopped});
}

TEST_CASE_METHOD(ranks, "a callback may destroy its own queue") {
  std::optional<completion_queue> brief = completion_queue::open(world).value();
  bool cancelled = false;
  world.async_receive().then(*brief, [&](const auto& got) { cancelled = got == errc::cancelled; });
  brief->post([&] { brief.reset(); });
  if (GENERATE(true, false)) {
    brief->poll();
  } else {
    brief->run();
  }
  CHECK(cancelled);
}

TEST_CASE("a pull that starts while the queue is asleep goes on") {
  ranks job(settings{{"HERALD_LARGE_PATH", "pull"}});
  const std::string data(1'000'000, 'x');
  job.world.async_send(data, {.to = job.next}).then(job.queue, [](const auto& sent) {
    sent.value();
  });
  job.world.probe().value();
  job.meet();
  job.cool_down();
  std::size_t bytes = 0;
  job.world.async_receive().then(job.queue, [&](const auto& got) { bytes = got->size(); });
  job.queue.run();
  CHECK(bytes == data.size());
}

TEST_CASE_METHOD(ranks, "a queue turns down another runtime's operation") {
  const runtime other = runtime::start().value();
  std::string complaint;
  other.world().async_receive().then(queue,
                                     [&](const auto& got) { complaint = got.error().message(); });
  queue.run();
  CHECK_THAT(complaint, Catch::Contains("different runtimes"));
}

TEST_CASE_METHOD(ranks, "each thread's callbacks run on that thread, while another one cancels") {
  constexpr int count = 300;
  std::atomic<int> in_order = 0;
  std::mutex mutex;
  canceller latest;
  const std::jthread saboteur([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(50us)) {
      const std::scoped_lock lock(mutex);
      latest.cancel();
    }
  });
  const auto serve = [&](std::uint64_t tag) {
    completion_queue mine = completion_queue::open(world).value();
    const std::thread::id self = std::this_thread::get_id();
    for (int i = 0; i < count; ++i) {
      world.send(std::array{i}, {.to = next, .tag = tag}).value();
      for (bool got = false; !got; mine.run()) {
        const std::scoped_lock lock(mutex);
        latest = world.async_receive({.tag = tag}).then(mine, [&](const result<message>& outcome) {
          got = static_cast<bool>(outcome);
          if (got && outcome->as<int>()[0] == i && std::this_thread::get_id() == self) ++in_order;
        });
      }
    }
  };
  {
    const std::jthread first(serve, 1);
    const std::jthread second(serve, 2);
  }
  CHECK(in_order == 2 * count);
}

/// Runs each function on a new thread.
struct spawner {
  void execute(auto function) const { thread->set_value(std::jthread(std::move(function))); }
  std::promise<std::jthread>* thread;
};

TEST_CASE_METHOD(ranks, "a callback runs on an executor with no queue, also after the stop") {
  std::promise<std::jthread> thread;
  std::promise<std::thread::id> runner;
  world.async_receive().then(spawner{&thread}, [&](const result<message>& got) {
    if (got->text() == "hello") runner.set_value(std::this_thread::get_id());
  });
  world.send("hello"sv, {.to = next}).value();
  const std::jthread chosen = thread.get_future().get();
  CHECK(runner.get_future().get() == chosen.get_id());

  meet();
  int stopped = 0;
  const auto note = [&](const auto& got) { stopped += got == errc::stopped ? 1 : 0; };
  world.async_receive().then(background, note);
  job.stop();
  CHECK(stopped == 1);
  world.async_receive().then(background, note);
  CHECK(stopped == 2);
}

} // namespace
} // namespace herald::test
