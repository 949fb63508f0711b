#include <random>

#include "tests/api/cpp/service.hpp"

namespace herald::test {
namespace {

task<std::string> echo_items(message /*arguments*/, call_context context) {
  int count = 0;
  for (; result<message> item = co_await context.async_read(); ++count)
    (co_await context.async_write(std::move(*item))).value();
  co_return std::to_string(count);
}

TEST_CASE_METHOD(served, "items of any size go both ways in order, and then the reply",
                 "[.][service]") {
  handlers->handle("echo items", echo_items);
  std::mt19937 random(GENERATE(1U, 2U));
  std::vector<std::string> items;
  items.reserve(200);
  for (int i = 0; i < 200; ++i)
    items.emplace_back(random() % 400'000 >> random() % 20, static_cast<char>(i));
  const stream both = client.open_stream("echo items");
  for (const std::string& each : items) static_cast<void>(both.async_write(each));
  both.close_writing();
  for (const std::string& each : items) REQUIRE((finish(both.async_read())->text() == each));
  CHECK(finish(both.async_read()) == errc::end_of_stream);
  CHECK(finish(both.async_reply<std::string>()).value() == "200");
  CHECK(both.async_reply().wait() == errc::invalid_argument);
  CHECK(finish(both.async_write("late"sv)) == errc::end_of_stream);
}

TEST_CASE_METHOD(served, "a writer waits for its reader, and holds up no other call",
                 "[.][service]") {
  int written = 0;
  handlers->handle("count", [&](const message&, const call_context& context) -> task<> {
    for (; written < 2000; ++written) (co_await context.async_write(written)).value();
  });
  const stream numbers = client.open_stream("count");
  for (int i = 0; i < 20; ++i) REQUIRE(finish(client.async_call("echo")));
  CHECK(written <= 512);
  for (int i = 0; i < 2000; ++i) REQUIRE(finish(numbers.async_read<int>()).value() == i);
  CHECK(finish(numbers.async_reply()));
}

TEST_CASE_METHOD(served, "a reply follows the writes that nobody has waited for", "[.][service]") {
  handlers->handle("burst", [](const message&, const call_context& context) {
    for (int i = 0; i < 2000; ++i) static_cast<void>(context.async_write(i));
  });
  const stream numbers = client.open_stream("burst");
  for (int i = 0; i < 2000; ++i) REQUIRE(finish(numbers.async_read<int>()).value() == i);
  CHECK(finish(numbers.async_read()) == errc::end_of_stream);
  CHECK(finish(client.async_call("burst"))); // With no stream, its writes fail.
}

TEST_CASE_METHOD(served, "a stream's error comes after its items, and its end reaches the handler",
                 "[.][service]") {
  handlers->handle("fail", [](const message&, const call_context& context) -> task<result<>> {
    (co_await context.async_write(std::string(200'000, 'x'))).value();
    co_return error(errc::aborted, "enough");
  });
  const stream failing = client.open_stream("fail");
  CHECK(finish(failing.async_reply()) == errc::aborted);
  CHECK(finish(failing.async_read())->size() == 200'000);
  CHECK(finish(failing.async_read()) == errc::aborted);
  CHECK(finish(client.open_stream("unknown").async_read()) == errc::no_such_handler);

  bool has_started = false;
  std::optional<errc> end;
  handlers->handle("listen", [&](const message&, const call_context& context) -> task<> {
    has_started = true;
    end = (co_await context.async_read()).error().code();
  });
  stream silent = client.open_stream("listen");
  CHECK(finish(silent.async_read().expires_after(5ms)) == errc::timed_out);
  serve_until([&] { return has_started; });
  silent = {};
  serve_until([&] { return end.has_value(); });
  CHECK(end == errc::cancelled);
}

TEST_CASE("writes that pile up past a client's budget are refused", "[.][service]") {
  served both("all", {{"HERALD_CLIENT_BUDGET", "1MiB"}});
  std::optional<responder> held;
  both.handlers->handle("hold", [&](const message&, const responder& respond) { held = respond; });
  const stream unread = both.client.open_stream("hold");
  both.serve_until([&] { return held.has_value(); });
  std::vector<operation<void>> writes;
  writes.reserve(80);
  for (int i = 0; i < 80; ++i)
    writes.push_back(held->context().async_write(std::string(50'000, 'x')));
  // Some leave for the client meanwhile, so a write may find room after one that was refused.
  std::optional<errc> refusal;
  both.serve_until([&] {
    const auto ended =
        std::ranges::find_if(writes, [](operation<void>& each) { return each.done(); });
    if (ended == writes.end()) return false;
    if (const result<void> outcome = ended->wait(); !outcome) refusal = outcome.error().code();
    writes.erase(ended);
    return refusal.has_value();
  });
  CHECK(refusal == errc::overloaded);
  CHECK(both.finish(unread.async_read()));
}

} // namespace
} // namespace herald::test
