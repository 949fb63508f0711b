#include "tests/api/cpp/ranks.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

/// Every rank serves, and calls the next one.
struct callers : ranks {
  explicit callers(const settings& overrides = {}, const server_options& options = {})
      : ranks(overrides), service(std::in_place, world, queue, options) {
    service->handle("echo", [this](message arguments) {
      ++echoes;
      return arguments;
    });
    // It answers once the test sends its own rank the word.
    service->handle("hold", [this](const message&) -> task<result<message>> {
      ++holding;
      result<message> word = co_await world.async_receive({.from = world.rank()});
      --holding;
      co_return word;
    });
  }
  ~callers() {
    if (std::uncaught_exceptions() == 0) meet_in_loop();
  }

  result<message> finish(operation<message> call) {
    return std::get<0>(queue.run(when_all(std::move(call))));
  }
  result<message> call(std::string_view name, std::string_view arguments = {}) {
    return finish(world.async_call(next, name, arguments));
  }
  void let_go() const { world.send("go"sv, {.to = world.rank()}).value(); }

  int echoes = 0;
  int holding = 0;
  std::optional<server> service;
};

TEST_CASE_METHOD(callers, "arguments and replies of any size arrive, and stay out of messages") {
  const std::string text(GENERATE(0U, 1U, 4096U, 4097U, 3'000'000U), 'x');
  CHECK((call("echo", text)->text() == text));
  const message reply = finish(world.async_call(world.rank(), "echo", std::string(text))).value();
  CHECK((reply.text() == text));
  CHECK(reply.source() == world.rank());
  CHECK_FALSE(world.try_probe({.ignore = any_tag})->has_value());
}

TEST_CASE_METHOD(callers, "a handler replies with nothing, a view, an operation or a task") {
  const std::string kept = "kept";
  service->handle("nothing", [](const message&) {});
  service->handle("view", [&](const message&) { return std::string_view(kept); });
  service->handle("caller", [](const message& call) { return std::vector{call.source()}; });
  service->handle("forward", [&](message arguments) {
    return world.async_call(next, "echo", std::move(arguments));
  });
  service->handle("later",
                  [&](const message&) -> task<> { (co_await queue.async_sleep(1ms)).value(); });
  CHECK(call("nothing")->size() == 0);
  CHECK(call("view")->text() == "kept");
  CHECK(call("caller")->as<int>()[0] == world.rank());
  CHECK(call("forward", "twice")->text() == "twice");
  CHECK(call("later"));
  meet_in_loop();
}

TEST_CASE_METHOD(callers, "a handler that fails, or is missing, fails that call alone") {
  service->handle("throws", [](const message&) { throw std::logic_error("out of {luck}"); });
  service->handle("throws later", [&](const message&) -> task<> {
    (co_await queue.async_sleep(1ms)).value();
    throw 7;
  });
  service->handle("refuses", [](const message&) -> result<> { return error(errc::stopped, "no"); });
  const result<message> thrown = call("throws");
  CHECK(thrown == errc::handler_failed);
  CHECK_THAT(thrown.error().message(), Contains("\"throws\"") && Contains("out of {luck}"));
  CHECK(call("throws later") == errc::handler_failed);
  CHECK(call("refuses") == errc::handler_failed);
  CHECK(call("ech", std::string(200'000, 'x')) == errc::no_such_handler);
  CHECK(call(std::string(256, 'n')) == errc::invalid_argument);
  CHECK_THROWS_AS(service->handle(std::string(256, 'n'), [](const message&) {}), bad_result);
  CHECK(world.async_call(-1, "echo").wait() == errc::invalid_argument);
  CHECK(call("echo", "fine")->text() == "fine");
}

TEST_CASE("a full server holds calls back, and a caller past its limit hears so at once") {
  callers job({{"HERALD_MAX_CALLS", "5"}}, {.max_running = 2});
  std::vector<operation<message>> calls;
  calls.reserve(5);
  for (int i = 0; i < 5; ++i)
    calls.push_back(job.world.async_call(job.next, "hold", std::string(100'000, 'x')));
  const result<message> refused = job.world.async_call(job.next, "echo").wait();
  CHECK(refused == errc::overloaded);
  CHECK_THAT(refused.error().message(), Contains("HERALD_MAX_CALLS"));
  job.queue.run_until([&] { return job.holding == 2; });
  job.meet_in_loop();
  job.cool_down();
  CHECK(job.holding == 2);
  for (int i = 0; i < 5; ++i) job.let_go();
  for (const result<message>& reply : job.queue.run(when_all(std::move(calls))))
    CHECK(reply->text() == "go");
  CHECK(job.call("echo"));
}

TEST_CASE("calls that expire are withdrawn if they can be, and all give their places back") {
  callers job({{"HERALD_MAX_CALLS", "3"}}, {.max_running = 1});
  operation running = job.world.async_call(job.next, "hold");
  job.queue.run_until([&] { return job.holding == 1; });
  job.meet_in_loop();
  const result<message> expired = job.finish(std::move(running).expires_after(1ms));
  CHECK(expired == errc::timed_out);
  for (const std::size_t bytes : {1U, 200'000U}) {
    CHECK(job.finish(
              job.world.async_call(job.next, "echo", std::string(bytes, 'x')).expires_after(1ms)) ==
          errc::timed_out);
  }
  // A message could overtake the withdrawals, and the world's server is full.
  const communicator aside = job.world.async_split(0).wait().value();
  server marker(aside, job.queue);
  bool has_heard = false;
  marker.handle("withdrawn", [&](const message&) { has_heard = true; });
  CHECK(job.finish(aside.async_call(job.next, "withdrawn")));
  job.queue.run_until([&] { return has_heard; });
  job.let_go();

  for (bool all_back = false; !all_back;) {
    const auto [a, b, c] = job.queue.run(when_all(job.world.async_call(job.next, ""),
                                                  job.world.async_call(job.next, ""),
                                                  job.world.async_call(job.next, "")));
    all_back =
        a == errc::no_such_handler && b == errc::no_such_handler && c == errc::no_such_handler;
  }
  job.meet_in_loop();
  CHECK(job.echoes == 0);
}

TEST_CASE_METHOD(callers, "a server that ends fails its calls, and later ones wait for the next") {
  operation held = world.async_call(next, "hold");
  queue.run_until([&] { return holding == 1; });
  service.reset();
  const result<message> failed = held.wait();
  CHECK(failed == errc::handler_failed);
  CHECK_THAT(failed.error().message(), Contains("server has ended"));

  operation early = world.async_call(next, "new");
  meet();
  service.emplace(world, queue);
  service->handle("new", [](const message&) { return "served"s; });
  const result<message> served = finish(std::move(early));
  CHECK(served->text() == "served");
}

TEST_CASE_METHOD(ranks, "a call to a rank that stops ends with an error that names it") {
  if (world.rank() == 0) {
    operation call = world.async_call(1, "anything");
    world.send("called"sv, {.to = 1}).value();
    const result<message> reply = call.wait();
    CHECK(reply == errc::peer_closed);
    CHECK_THAT(reply.error().message(), Contains("rank 1"));
  } else if (world.rank() == 1) {
    world.receive().value();
  }
  job.stop();
}

} // namespace
} // namespace herald::test
