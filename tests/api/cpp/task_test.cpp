#include "tests/api/cpp/ranks.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

template <class... Works>
concept races = requires { when_any(std::declval<Works>()...); };

// A loser that was a temporary would take its message with it.
static_assert(races<operation<>&, task<int>&> && races<std::vector<operation<>>&>);
static_assert(!races<operation<>&, operation<>> && !races<std::vector<operation<>>>);

task<std::string> text_of(communicator world, std::uint64_t tag) {
  co_return std::string((co_await world.async_receive({.tag = tag}))->text());
}

task<> say(communicator world, int to, std::uint64_t tag, std::string text) {
  (co_await world.async_send(text, {.to = to, .tag = tag, .synchronous = true})).value();
}

task<int> fail_after(operation<void> pause) {
  (co_await pause).value();
  throw std::logic_error("failed");
}

task<long> at_once(long value) {
  co_return value;
}

TEST_CASE_METHOD(ranks, "when_all runs tasks side by side, and keeps their order") {
  // One after the other, these would wait for ever.
  const auto [sent, heard, barrier] =
      queue.run(when_all(say(world, next, 1, "a"), text_of(world, 1), world.async_barrier()));
  CHECK(heard == "a");
  CHECK(barrier);

  std::vector<task<std::string>> listeners;
  for (std::uint64_t tag = 0; tag < 3; ++tag) {
    listeners.push_back(text_of(world, tag));
    queue.spawn(say(world, next, 2 - tag, std::to_string(2 - tag)));
  }
  const std::vector<std::string> all = queue.run(when_all(std::move(listeners)));
  CHECK(all == std::vector{"0"s, "1"s, "2"s});
  queue.run();
}

TEST_CASE_METHOD(ranks, "an exception goes to the awaiter, or out of the poll if there is none") {
  CHECK_THROWS_WITH(queue.run(when_all(at_once(1), fail_after(queue.async_sleep(1ms)))), "failed");
  const auto detached = [&]() -> task<> { co_await fail_after(queue.async_sleep(0ms)); };
  queue.spawn(detached());
  CHECK_THROWS_WITH(queue.run(), "failed");
  CHECK(queue.idle());
}

TEST_CASE_METHOD(ranks, "tasks that end at once do not use up the stack") {
  const auto sum = []() -> task<long> {
    long total = 0;
    for (long i = 0; i < 300'000; ++i) total += co_await at_once(1);
    co_return total;
  };
  CHECK(queue.run(sum()) == 300'000);
}

TEST_CASE_METHOD(ranks, "what loses to when_any keeps its message, even in a dead heat") {
  operation first = world.async_receive({.tag = 1});
  operation second = world.async_receive({.tag = 2});
  task<std::string> third = text_of(world, 3);
  for (int round = 0; round < 3; ++round) {
    operation timer = queue.async_sleep(1ms);
    CHECK(queue.run(when_any(first, second, third, timer)) == 3);
  }
  meet();
  for (const std::uint64_t tag : {1U, 2U, 3U})
    world.send(std::to_string(tag), {.to = next, .tag = tag}).value();
  CHECK(queue.run(when_any(first, second, third)) < 3);
  const std::string late = queue.run(std::move(third));
  CHECK(late == "3");
  CHECK(second.wait()->text() == "2");
  CHECK(first.wait()->text() == "1");
}

TEST_CASE_METHOD(ranks, "a loser outlives the queue of its race") {
  std::vector<operation<message>> receives;
  for (const std::uint64_t tag : {1U, 2U}) receives.push_back(world.async_receive({.tag = tag}));
  world.send("two"sv, {.to = next, .tag = 2}).value();
  CHECK(completion_queue::open(world)->run(when_any(receives)) == 1);
  meet();
  world.send("one"sv, {.to = next, .tag = 1}).value();
  CHECK(receives[0].wait()->text() == "one");
  receives.clear();
  CHECK_THROWS_AS(queue.run(when_any(receives)), bad_result);
}

TEST_CASE_METHOD(ranks, "a task that is destroyed where it waits leaves its message to others") {
  {
    completion_queue brief = completion_queue::open(world).value();
    const auto listen = [](communicator at) -> task<> {
      const std::string stolen = co_await text_of(at, 1);
      throw std::logic_error(stolen);
    };
    brief.spawn(listen(world));
    brief.poll();
    CHECK_FALSE(brief.idle());
  }
  meet();
  world.send("kept"sv, {.to = next, .tag = 1}).value();
  CHECK(world.receive({.tag = 1})->text() == "kept");
}

TEST_CASE_METHOD(ranks, "several tasks may wait for one thing, and losers leave the queue idle") {
  operation signal = world.async_probe({.tag = 1});
  task<std::string> word = text_of(world, 2);
  operation never = world.async_receive({.tag = 3});
  int woken = 0;
  const auto await_both = [&]() -> task<> {
    co_await when_any(never, signal);
    co_await when_any(never, word);
    ++woken;
  };
  for (int i = 0; i < 3; ++i) queue.spawn(await_both());
  for (const std::uint64_t tag : {1U, 2U}) {
    cool_down();
    world.send("now"sv, {.to = world.rank(), .tag = tag}).value();
  }
  queue.run();
  CHECK(woken == 3);
}

TEST_CASE_METHOD(ranks, "a sleep ends at the earlier of its own time and its deadline") {
  CHECK(queue.async_sleep(1h).expires_after(1ms).wait() == errc::timed_out);
  CHECK(queue.async_sleep(1ms).expires_after(1h).wait());
}

struct foreign {
  struct promise_type {
    static foreign get_return_object() { return {}; }
    static std::suspend_never initial_suspend() { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { throw; }
  };
};

TEST_CASE_METHOD(ranks, "another library's coroutine awaits an operation on a queue") {
  std::string heard;
  const auto listen = [&]() -> foreign {
    heard = (co_await world.async_receive().on(queue))->text();
  };
  listen();
  world.send("hello"sv, {.to = next}).value();
  queue.run();
  CHECK(heard == "hello");
}

} // namespace
} // namespace herald::test
