// What handlers and channels can do.

#include <future>
#include <numeric>
#include <set>

#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <herald/asio.hpp>

#include "tests/api/cpp/service.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

struct point {
  int x;
  double y;
};

TEST_CASE_METHOD(served, "a handler sees its caller's deadline, metadata and address",
                 "[.][service]") {
  std::optional<call_context> seen;
  handlers->handle("look", [&](const message&, const call_context& context) { seen = context; });
  const auto before = std::chrono::steady_clock::now();
  REQUIRE(finish(
      client.async_call("look", ""sv, {.timeout = 1h, .metadata = {{"a", "1"}, {"b", "\0x"s}}})));
  CHECK(seen->name() == "look");
  CHECK(seen->source() > 0);
  CHECK(seen->deadline() >= before + 1h);
  CHECK(seen->deadline() <= std::chrono::steady_clock::now() + 1h);
  CHECK(seen->metadata("b") == "\0x"sv);
  CHECK_FALSE(seen->metadata("1"));
  CHECK(seen->peer_name().empty());
  CHECK(seen->peer_address().starts_with("127.0.0.1:"));
  CHECK_FALSE(seen->cancelled());
  CHECK(seen->async_cancelled().wait() == errc::cancelled);
  REQUIRE(finish(client.async_call("look")));
  CHECK(seen->deadline() == std::chrono::steady_clock::time_point::max());
  CHECK(client.async_call("look", ""sv, {.metadata = {{"big", std::string(9000, 'x')}}}).wait() ==
        errc::invalid_argument);
}

TEST_CASE_METHOD(served, "a handler hears that its caller has given up, and so do its own calls",
                 "[.][service]") {
  const channel itself = home.open_channel(listener.address(), {.key = key}).value();
  std::optional<call_context> inner;
  std::optional<errc> outers_result;
  handlers->handle("inner", [&](const message&, const call_context& context) -> task<> {
    inner = context;
    (co_await context.async_cancelled()).value();
  });
  handlers->handle("outer", [&](const message&, const call_context& context) -> task<> {
    const call_options nested{.parent = context};
    outers_result = (co_await itself.async_call("inner", ""sv, nested)).error().code();
  });
  operation call = client.async_call("outer", ""sv, {.timeout = 1h});
  serve_until([&] { return inner.has_value(); });
  CHECK(inner->deadline() < std::chrono::steady_clock::now() + 61min);
  const std::string how = GENERATE("cancel", "expire", "leave");
  if (how == "cancel") call.cancel();
  if (how == "expire") call.expires_after(1ms);
  if (how == "leave") away.stop();
  serve_until([&] { return outers_result && inner->cancelled(); });
  CHECK(outers_result == (how == "expire" ? errc::timed_out : errc::cancelled));
  serve_until([&] { return figure("handler", "inner", "running") == 0; });
}

TEST_CASE_METHOD(served,
                 "a status reaches the caller with its text, and an exception's text does not",
                 "[.][service]") {
  handlers->handle("status",
                   [](const message&) -> result<> { return error(errc::not_found, "no {such}"); });
  handlers->handle("nested",
                   [](const message&) -> result<> { return error(errc::unavailable, "down"); });
  handlers->handle("throws", [](const message&) { throw std::runtime_error("password\n1234"); });
  handlers->handle("drops", [](const message&, const responder&) {});
  const result<message> status = finish(client.async_call("status"));
  CHECK(status == errc::not_found);
  CHECK(status.error().message() == "no {such}");
  CHECK(finish(client.async_call("nested")) == errc::handler_failed); // It has run.
  const result<message> thrown = finish(client.async_call("throws"));
  CHECK(thrown == errc::handler_failed);
  CHECK_THAT(thrown.error().message(), !Contains("password"));
  CHECK_THAT(log(), Contains("handler \"throws\" threw: password") && !Contains("\n1234"));
  CHECK_THAT(finish(client.async_call("drops")).error().message(), Contains("without an answer"));
  CHECK(finish(client.async_call("unknown")) == errc::no_such_handler);
  serve_until([&] { return figure("handler", "(none)", "errors_no_such_handler") == 1; });
  CHECK(figure("handler", "status", "errors_not_found") == 1);
  CHECK(figure("handler", "throws", "calls") == 1);
  CHECK_THAT(home.snapshot()->prometheus_text(),
             Contains("handler=\"status\",code=\"not_found\"} 1\n"));
}

TEST_CASE_METHOD(served, "typed calls carry values, and refuse what does not decode",
                 "[.][service]") {
  constexpr method<point, double> sum{"sum"};
  constexpr method<std::string> check{"check"};
  constexpr method<std::monostate, std::string> later{"later"};
  handlers->handle(sum, [](point given) { return given.x + given.y; });
  handlers->handle(check, [](const std::string& text) -> result<> {
    return text.empty() ? error(errc::failed_precondition, "empty") : result<>();
  });
  handlers->handle(later, [&](std::monostate) -> task<result<std::string>> {
    (co_await queue.async_sleep(1ms)).value();
    co_return "done"s;
  });
  CHECK(finish(client.async_call(sum, {1, 0.5})).value() == 1.5);
  CHECK(finish(client.async_call(check, "text")));
  CHECK(finish(client.async_call(check)) == errc::failed_precondition);
  CHECK(finish(client.async_call(later)).value() == "done");
  CHECK(finish(client.async_call("sum", "abc"sv)) == errc::bad_request);
  CHECK(finish(client.async_call(method<point, char>{"sum"})) == errc::bad_request);
}

TEST_CASE_METHOD(served, "interceptors see calls and their ends on both sides, and can stop them",
                 "[.][service]") {
  std::vector<std::string> seen;
  const auto note = [&](const char* side) {
    return [&, side](const result<>& end) { seen.push_back(side + (end ? " ok"s : " failed"s)); };
  };
  handlers->intercept([&](const call_context& context, const message&) -> result<> {
    context.on_finish(note("server"));
    if (context.metadata("token") != "good") return error(errc::unauthenticated, "who?");
    return {};
  });
  const channel trusted = client.with([&](outgoing_call& call) -> result<> {
    call.options.metadata.emplace_back("token", "good");
    call.on_finish.emplace_back(note("client"));
    return call.arguments.empty() ? error(errc::bad_request, "empty") : result<>();
  });
  CHECK(finish(client.async_call("echo", "x"sv)) == errc::unauthenticated);
  CHECK(finish(trusted.async_call("echo", "x"sv))->text() == "x");
  CHECK(finish(trusted.async_call("echo")) == errc::bad_request);
  CHECK(seen ==
        std::vector<std::string>{"server failed", "server ok", "client ok", "client failed"});
}

TEST_CASE_METHOD(service,
                 "handlers run side by side on a pool, with no thread of the program's to poll",
                 "[.][service]") {
  boost::asio::thread_pool pool(3);
  std::atomic<int> inside = 0;
  server handlers(listener.peers());
  handlers.handle("meet", pool.get_executor(), [&](const message&) {
    for (++inside; inside < 3;) std::this_thread::yield();
  });
  handlers.handle(
      method<int, int>{"double"},
      asio_handler(pool.get_executor(),
                   [](int number, const call_context&) -> boost::asio::awaitable<result<int>> {
                     if (number < 0) co_return error(errc::bad_request, "negative");
                     co_return 2 * number;
                   }));
  const channel client = open();
  std::array calls{client.async_call("meet"), client.async_call("meet"), client.async_call("meet")};
  CHECK(calls[0].wait_for(20ms) == errc::timed_out);
  handlers.start();
  for (operation<message>& each : calls) CHECK(each.wait());
  CHECK(client.async_call(method<int, int>{"double"}, 21).wait().value() == 42);

  boost::asio::io_context loop;
  asio_queue results(loop.get_executor(), away.world());
  auto failure = results.async_result(client.async_call(method<int, int>{"double"}, -1),
                                      boost::asio::use_future);
  loop.run();
  CHECK(failure.get().error().message() == "negative");
  pool.join();
}

TEST_CASE_METHOD(service, "an actor of the program's runs one function at a time, and is counted",
                 "[.][service]") {
  boost::asio::thread_pool pool(3);
  const actor counting(home.add_actor("counting").value(), pool.get_executor());
  std::vector<int> order;
  for (int i = 0; i < 1000; ++i) counting.execute([&order, i] { order.push_back(i); });
  pool.join();
  CHECK((order.size() == 1000 && std::ranges::is_sorted(order)));
  CHECK(figure("actor", "counting", "mailed_messages") == 1000);
  CHECK(home.add_actor("rpc") == errc::invalid_argument);
  home.add_counter({.name = "hits", .key = "a"})->add(2);
  home.add_counter({.name = "hits", .key = "a"})->add();
  CHECK(figure("program", "a", "hits") == 3);
  CHECK(home.add_counter({.name = "hits", .kind = metric_kind::level}) == errc::invalid_argument);
  CHECK(home.add_counter({.name = "Two words"}) == errc::invalid_argument);
}

TEST_CASE_METHOD(served, "a call goes to a server that has its handler", "[.][service]") {
  server second(listener.peers(), queue);
  second.handle("admin", [](const message&) { return "second"s; });
  for (int i = 0; i < 10; ++i) {
    CHECK(finish(client.async_call("echo", "first"sv))->text() == "first");
    CHECK(finish(client.async_call("admin"))->text() == "second");
  }
}

TEST_CASE_METHOD(served, "one-way calls keep their order, and run though their caller has left",
                 "[.][service]") {
  std::vector<int> got;
  handlers->handle(method<int>{"note"}, [&](int number) { got.push_back(number); });
  for (int i = 0; i < 500; ++i) static_cast<void>(client.async_notify(method<int>{"note"}, i));
  away.stop();
  serve_until([&] { return got.size() == 500; });
  CHECK(std::ranges::is_sorted(got));
}

TEST_CASE_METHOD(served, "a handler pulls from its caller's region and pushes to it",
                 "[.][service]") {
  const std::size_t count = GENERATE(10U, 500'000U);
  handlers->handle("reverse", [](const message&, const call_context& context) -> task<result<>> {
    if (co_await context.async_pull(1, context.region_size()) != errc::out_of_bounds)
      co_return error(errc::internal, "no bounds");
    const message all = (co_await context.async_pull(0, context.region_size())).value();
    co_return co_await context.async_push(
        0, std::vector(all.as<int>().rbegin(), all.as<int>().rend()));
  });
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  const call_region both(std::vector<int>{numbers}, call_region::rights::both);
  REQUIRE(finish(client.async_call("reverse", ""sv, {.region = both})));
  CHECK(std::ranges::equal(both.as<int>(), numbers | std::views::reverse));
  const call_region only_read(std::vector<int>{numbers}, call_region::rights::pull);
  CHECK_THAT(finish(client.async_call("reverse", ""sv, {.region = only_read})).error().message(),
             Contains("allows a push"));
  CHECK(std::ranges::equal(only_read.as<int>(), numbers));
}

TEST_CASE_METHOD(served, "a channel's calls wait out a drain and a restart, and each runs once",
                 "[.][service]") {
  const std::string address = listener.address();
  const channel patient = open(1h);
  std::multiset<std::string> runs;
  const auto count = [&](const message& name) { runs.emplace(name.text()); };
  handlers->handle("count", count);
  REQUIRE(finish(patient.async_call("count", "before"sv)));
  listener.stop_listening();
  REQUIRE(finish(handlers->async_drain()));
  operation refused = patient.async_call("count", "refused"sv);
  serve_until([&] { return figure("handler", "count", "errors_unavailable") == 1; });
  handlers.reset();
  listener.close();
  operation waiting = patient.async_call("count", std::string(100'000, 'w'));
  CHECK_THAT(client.async_call("count").wait().error().message(),
             Contains("did not run") && Contains("Connection refused"));

  listener = home.listen(address, {.key = key}).value();
  handlers.emplace(listener.peers(), queue).handle("count", count);
  CHECK(finish(refused));
  CHECK(finish(waiting));
  CHECK(finish(client.async_call("count", "after"sv)));
  CHECK(runs ==
        std::multiset<std::string>{"before", "refused", std::string(100'000, 'w'), "after"});
  CHECK(away.open_channel(address, {.key = "not the key, but long", .retry_for = 1h})
            ->async_call("count")
            .wait() == errc::rejected);
}

TEST_CASE_METHOD(served, "a call that has lasted starts its tries afresh each time it is refused",
                 "[.][service]") {
  std::optional<responder> held;
  handlers->handle("watch", [&](const message&, const responder& respond) { held = respond; });
  operation watch = client.async_call("watch");
  for (int restart = 0; restart < 3; ++restart) {
    serve_until([&] { return held || watch.done(); });
    REQUIRE(held);
    std::this_thread::sleep_for(300ms);
    std::exchange(held, std::nullopt)->refuse();
  }
}

TEST_CASE("a call that is given up while its server's loop is busy never starts", "[.][service]") {
  served both("all");
  bool has_run = false;
  both.handlers->handle("note", [&](const message&) { has_run = true; });
  REQUIRE(both.finish(both.client.async_call("echo")));
  while (both.queue.poll() != 0) { // A server whose batch has just ended asks for no call yet.
  }
  operation given_up = both.client.async_call("note");
  while (both.figure("handler", "note", "running") == 0)
    both.listener.peers().try_probe({}).value();
  given_up.cancel();
  while (both.away.snapshot()->sum("peer", "received_eager_messages") < 2) {
    both.listener.peers().try_probe({}).value();
    given_up.done();
  }
  REQUIRE(both.finish(both.client.async_call("echo")));
  CHECK(!has_run);
}

TEST_CASE("destroying a server cancels the handler that is on its thread", "[.][service]") {
  const service both("all");
  std::optional<server> own_thread(std::in_place, both.listener.peers());
  std::atomic<bool> has_started = false;
  own_thread->handle("spin", [&](const message&, const call_context& context) {
    has_started = true;
    while (!context.cancelled()) std::this_thread::yield();
  });
  own_thread->start();
  operation call = both.open().async_call("spin");
  while (!has_started) static_cast<void>(call.wait_for(1ms));
  own_thread.reset();
  CHECK(call.wait() == errc::handler_failed);
}

TEST_CASE_METHOD(served, "a drain that expires fails the calls that are left", "[.][service]") {
  std::optional<responder> held;
  handlers->handle("hold", [&](const message&, const responder& respond) { held = respond; });
  operation call = client.async_call("hold");
  serve_until([&] { return held.has_value(); });
  CHECK(finish(handlers->async_drain().expires_after(5ms)) == errc::timed_out);
  CHECK(finish(call) == errc::handler_failed);
  CHECK(held->context().cancelled());
  (*held)("too late"sv);
}

TEST_CASE_METHOD(service, "what is past a service's limit is refused, and not read",
                 "[.][service]") {
  listener = home.listen("127.0.0.1:0", {.key = key, .max_message_bytes = 1000}).value();
  server handlers(listener.peers(), queue);
  handlers.handle("echo", [](message arguments) { return arguments; });
  const endpoint link = connect();
  for (const std::size_t bytes : {1001U, 1'000'000U}) {
    CHECK(finish(open().async_call("echo", std::string(bytes, 'x'))) == errc::too_large);
    CHECK(finish(open().async_notify("echo", std::string(bytes, 'x'))) == errc::too_large);
    CHECK(link.peers().send(std::string(bytes, 'x'), {.to = 0}) == errc::too_large);
  }
  CHECK(finish(link.peers().async_call(0, "echo", std::string(1000, 'x')))->size() == 1000);
  CHECK(home.snapshot()->sum("peer", "received_rendezvous_bytes") == 0);
}

TEST_CASE_METHOD(served, "clients that come and go add no series", "[.][service]") {
  const auto series = [&] {
    std::set<std::string> all;
    for (const metric& each : home.snapshot().value()) {
      if (each.scope != "call") all.insert(each.scope + each.key + each.name);
    }
    return all;
  };
  REQUIRE(finish(client.async_call("echo")));
  const std::set<std::string> before = series();
  const std::vector<channel> more{open(), open(), open()};
  for (const channel& each : more) REQUIRE(finish(each.async_call("echo")));
  CHECK(series() == before);
  CHECK(figure("actor", "connection_manager", "connections") == 4);
}

} // namespace
} // namespace herald::test
