// A runtime in `manual` mode does nothing while nobody calls it, just as a stopped process.

#include "tests/api/cpp/service.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

struct lazy_client {
  explicit lazy_client(served& both)
      : own(start(both)), link(own.connect(both.listener.address(), {.key = key}).value()) {
    both.finish(link.peers().async_call(0, "echo")).value();
  }

  static runtime start(const served& both) {
    settings chosen = both.away_settings;
    chosen.insert({{"HERALD_PROGRESS", "manual"}, {"HERALD_STOP_TIMEOUT", "10ms"}});
    return runtime::start(chosen).value();
  }

  void call(std::string_view name, int count, std::size_t bytes = 0) {
    for (int i = 0; i < count; ++i)
      calls.push_back(link.peers().async_call(0, name, std::string(bytes, 'x')));
  }

  runtime own;
  endpoint link;
  std::vector<operation<message>> calls;
};

TEST_CASE_METHOD(served, "calls whose arguments do not come take no places", "[.][service]") {
  handlers.emplace(listener.peers(), queue, server_options{.max_running = 1});
  handlers->handle("echo", [](message arguments) { return arguments; });
  lazy_client stalled(*this);
  stalled.call("echo", 64, 100'000);
  serve_until([&] { return figure("handler", "echo", "waiting") == 64; });
  CHECK(finish(client.async_call("echo", std::string(100'000, 'y'))));
  for (operation<message>& each : stalled.calls) CHECK(finish(each));
}

TEST_CASE_METHOD(served,
                 "long polls keep no other client out, even those of clients that have left",
                 "[.][service]") {
  handlers->handle("poll",
                   [&](const message&) -> task<> { (co_await queue.async_sleep(1h)).value(); });
  for (int round = 1; round <= 3; ++round) {
    lazy_client poller(*this);
    poller.call("poll", 70);
    serve_until([&] {
      return !poller.calls.back().done() && figure("handler", "poll", "running") == 64 * round &&
             figure("handler", "poll", "waiting") == 6;
    });
    CHECK(finish(client.async_call("echo")));
    poller.own.stop();
    serve_until([&] { return figure("handler", "poll", "waiting") == 0; });
  }
}

TEST_CASE("the tasks of clients that have left are bounded", "[.][crowd]") {
  served both("all");
  int started = 0;
  both.handlers->handle("poll", [&](const message&) -> task<> {
    ++started;
    (co_await both.queue.async_sleep(1h)).value();
  });
  for (int round = 1; round <= 120; ++round) {
    const channel poller = both.open();
    std::vector<operation<message>> calls;
    calls.reserve(64);
    for (int i = 0; i < 64; ++i) calls.push_back(poller.async_call("poll"));
    both.serve_until([&] { return started == 64 * round; });
  }
  CHECK(both.figure("handler", "poll", "running") < 5500);
}

TEST_CASE("callers take turns at a server's places", "[.][service]") {
  served both("all");
  both.handlers.emplace(both.listener.peers(), both.queue, server_options{.max_running = 1});
  std::string order;
  std::optional<responder> held;
  both.handlers->handle("hold", [&](const message&, const responder& respond) { held = respond; });
  both.handlers->handle("note", [&](const message& name) { order += name.text(); });
  const operation first = both.client.async_call("hold");
  both.serve_until([&] { return held.has_value(); });
  const channel light = both.open();
  for (int i = 0; i < 6; ++i) static_cast<void>(both.client.async_notify("note", "a"sv));
  both.serve_until([&] { return both.figure("handler", "note", "waiting") == 6; });
  for (int i = 0; i < 2; ++i) static_cast<void>(light.async_notify("note", "b"sv));
  both.serve_until([&] { return both.figure("handler", "note", "waiting") == 8; });
  (*held)();
  both.serve_until([&] { return order.size() == 8; });
  CHECK(order == "babaaaaa");
}

TEST_CASE("a client that takes no replies gets no more than its budget, and all in the end",
          "[.][service]") {
  served both(GENERATE("all", "tcp"),
              {{"HERALD_CLIENT_BUDGET", "2MiB"}, {"HERALD_STALL_TIMEOUT", "0"}});
  int runs = 0;
  both.handlers->handle("get", [&](const message&) { return ++runs, std::string(500'000, 'v'); });
  lazy_client stalled(both);
  stalled.call("get", 20);
  both.serve_until([&] { return both.figure("actor", "rpc", "reply_bytes") > 2 << 20; });
  CHECK(both.finish(both.client.async_call("get")));
  CHECK(runs == 5 + 1);
  for (operation<message>& each : stalled.calls) CHECK(both.finish(each));
}

TEST_CASE("a client that is far past its budget does not keep a light one out", "[.][service]") {
  served both("all", {{"HERALD_CLIENT_BUDGET", "1MiB"},
                      {"HERALD_SERVICE_BUDGET", "4MiB"},
                      {"HERALD_STALL_TIMEOUT", "3600s"}});
  std::vector<responder> held;
  both.handlers->handle("hold",
                        [&](const message&, const responder& respond) { held.push_back(respond); });
  lazy_client stalled(both);
  stalled.call("hold", 8);
  both.serve_until([&] { return held.size() == 8; });
  for (const responder& each : held) each(std::string(1 << 20, 'x'));
  CHECK(both.finish(both.client.async_call("echo")));
}

TEST_CASE("a small call does not wait for the memory of a large one that waits for it",
          "[.][service]") {
  served both("all", {{"HERALD_CLIENT_BUDGET", "1MiB"}});
  const runtime announcer = runtime::start({{"HERALD_EAGER_LIMIT", "0"}}).value();
  const channel client = announcer.open_channel(both.listener.address(), {.key = key}).value();
  operation large = client.async_call("echo", std::string(8 << 20, 'x'));
  CHECK(both.finish(client.async_call("echo", "small"sv)));
  CHECK(both.finish(large));
}

TEST_CASE("the one-way calls that departed clients leave waiting are bounded", "[.][service]") {
  service both("all", {{"HERALD_CLIENT_BUDGET", "1MiB"}, {"HERALD_SERVICE_BUDGET", "4MiB"}});
  for (int round = 0; round < 4; ++round) { // There is no server yet.
    const endpoint link = both.connect();
    for (int i = 0; i < 10; ++i)
      REQUIRE(channel(link.peers()).async_notify("note", std::string(50'000, 'x')).wait());
  }
  both.serve_until([&] { return both.log().find("are dropped") != std::string::npos; });
  int runs = 0;
  server late(both.listener.peers(), both.queue);
  late.handle("note", [&](const message&) { ++runs; });
  REQUIRE(both.finish(late.async_drain()));
  CHECK((runs >= 20 && runs < 40));
}

TEST_CASE_METHOD(served, "no push lands in a region after its call has ended", "[.][service]") {
  std::optional<responder> held;
  handlers->handle("hold", [&](const message&, const responder& respond) { held = respond; });
  lazy_client slow(*this);
  const call_region memory(std::vector<char>(30'000'000), call_region::rights::push);
  operation call = channel(slow.link.peers()).async_call("hold", ""sv, {.region = memory});
  serve_until([&] { return call.done() || held; });
  operation push = held->context().async_push(0, std::vector<char>(30'000'000, 'x'));
  while (slow.own.snapshot()->sum("peer", "received_control_frames") < 2) call.done();
  for (int i = 0; i < 3; ++i) std::this_thread::sleep_for(2ms), call.done();
  call.cancel();
  CHECK(call.wait() == errc::cancelled);
  std::ranges::fill(memory.as<char>(), 'o');
  CHECK(finish(slow.link.peers().async_call(0, "echo", std::string(100'000, 'y'))));
  CHECK(std::ranges::count(memory.as<char>(), 'x') == 0);
}

TEST_CASE("stalled clients are disconnected when others need their memory", "[.][service]") {
  served both("all", {{"HERALD_SERVICE_BUDGET", "4MiB"}, {"HERALD_STALL_TIMEOUT", "300ms"}});
  both.handlers->handle("get", [](const message&) { return std::string(5'000'000, 'v'); });
  const bool with_arguments = GENERATE(false, true);
  lazy_client stalled(both);
  with_arguments ? stalled.call("echo", 1, 5'000'000) : stalled.call("get", 1);
  both.serve_until([&] {
    return both.figure("actor", "rpc", with_arguments ? "argument_bytes" : "reply_bytes") != 0;
  });
  CHECK(both.finish(both.client.async_call("echo", std::string(2'000'000, 'x'))));
  CHECK(both.figure("actor", "rpc", "stalled_clients") == 1);
  CHECK_FALSE(stalled.calls.front().wait());
  both.serve_until([&] { return both.log().find("HERALD_STALL_TIMEOUT") != std::string::npos; });
}

TEST_CASE("a client's unreceived messages are bounded, and so are those of clients that have left",
          "[.][service]") {
  served both("all", {{"HERALD_CLIENT_BUDGET", "1MiB"}, {"HERALD_UNEXPECTED_BUDGET", "4MiB"}});
  const auto held = [&] { return both.home.snapshot()->sum("", "budget_used_bytes"); };
  operation first = both.listener.async_event();
  for (int round = 0; round < 5; ++round) {
    const endpoint link = both.connect();
    const double before = held();
    while (
        link.peers().async_send(std::string(10'000, 'x'), {.to = 0}).expires_after(200ms).wait()) {
    }
    CHECK(held() - before > 500'000);
    CHECK(held() - before <= 1 << 20);
    link.close();
    while (!both.next_event().left) {
    }
    CHECK(held() <= 2.5 * (1 << 20));
  }
  both.serve_until([&] { return both.log().find("the oldest are dropped") != std::string::npos; });
  CHECK(both.listener.peers().receive()->size() == 10'000);
}

TEST_CASE_METHOD(served, "a send expires though its receiver is stopped, and then never arrives",
                 "[.][service]") {
  lazy_client stalled(*this);
  const int rank = next_event().rank;
  const communicator peers = listener.peers();
  std::string large(100'000'000, 'x');
  std::string room(large.size(), ' ');
  operation receive = stalled.link.peers().async_receive(room);
  operation send = peers.async_send(large, {.to = rank});
  const bool stops_in_the_middle = GENERATE(false, true);
  CAPTURE(stops_in_the_middle, away_settings);
  while (stops_in_the_middle && room[0] == ' ') receive.done();
  CHECK(send.expires_after(10ms).wait() == errc::timed_out);
  large = std::string();
  operation next = peers.async_send("next"sv, {.to = rank});
  CHECK(room.substr(0, receive.wait()->bytes) == "next");
  CHECK(next.wait());

  CHECK(peers.async_send("sync"sv, {.to = rank, .tag = 1, .synchronous = true})
            .expires_after(1ms)
            .wait() == errc::timed_out);
  int sent = 0;
  for (std::string text(1000, '0'); peers.async_send(text, {.to = rank}).expires_after(5ms).wait();
       ++sent)
    text.assign(1000, static_cast<char>('1' + sent));
  for (int i = 0; i < sent; ++i)
    REQUIRE(stalled.link.peers().receive()->text() ==
            std::string(1000, static_cast<char>('0' + i)));
}

TEST_CASE("a service that is stopped holds up neither a connect nor a close", "[.][service]") {
  const runtime lazy = runtime::start({{"HERALD_PROGRESS", "manual"}}).value();
  const endpoint door = lazy.listen("127.0.0.1:0", {.key = key}).value();
  const runtime away = runtime::start({{"HERALD_STOP_TIMEOUT", "3600s"}}).value();
  operation connecting = away.async_connect(door.address(), {.key = key});
  operation event = door.async_event();
  while (!connecting.done()) event.done();
  const endpoint link = connecting.wait().value();
  CHECK(link.peers().async_call(0, "echo", std::string(8 << 20, 'x')).expires_after(5ms).wait() ==
        errc::timed_out);
  link.close();
  CHECK_THAT(away.connect(door.address(), {.key = key, .retry_for = 1ms}).error().message(),
             Contains("no answer within `retry_for`"));
}

} // namespace
} // namespace herald::test
