#include "tests/api/cpp/service.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

namespace herald::test {
namespace {

using Catch::Contains;

bool has_ipv6() {
  return std::filesystem::exists("/proc/net/if_inet6") &&
         runtime::start()->listen("[::1]:0", {.key = key});
}

std::size_t descriptors_to(std::string_view kind) {
  std::error_code ignored;
  return static_cast<std::size_t>(std::ranges::count_if(
      std::filesystem::directory_iterator("/proc/self/fd"), [&](const auto& each) {
        return std::filesystem::read_symlink(each, ignored).string().find(kind) !=
               std::string::npos;
      }));
}

/// Each end of a ring is one mapping.
std::size_t ring_ends() {
  std::ifstream maps("/proc/self/maps");
  std::size_t count = 0;
  for (std::string line; std::getline(maps, line);)
    count += line.find("herald-ring") != std::string::npos ? 1 : 0;
  return count;
}

TEST_CASE_METHOD(service,
                 "a client and its service exchange messages, by shared memory if they can",
                 "[.][service]") {
  const endpoint client = connect();
  const peer_event joined = next_event();
  CHECK_FALSE(joined.left);
  for (const std::size_t size : {1U, 50'000U, 2'000'000U}) {
    const std::string text(size, 'x');
    static_cast<void>(client.peers().async_send(std::string(text), {.to = 0, .tag = 5}));
    message got = listener.peers().receive({.tag = 5}).value();
    CHECK(got.source() == joined.rank);
    static_cast<void>(listener.peers().async_send(std::move(got), {.to = joined.rank}));
    CHECK((client.peers().receive()->text() == text));
  }
  CHECK((ring_ends() != 0) == shares_memory);
  CHECK_FALSE(home.world().try_probe({.ignore = any_tag})->has_value());
  CHECK(listener.peers().async_barrier().wait() == errc::invalid_argument);
}

TEST_CASE_METHOD(service, "a service hears that a client has left, after its last words",
                 "[.][service]") {
  operation first = listener.async_event();
  connect().peers().send("bye"sv, {.to = 0}).value();
  const int rank = first.wait()->rank;
  const peer_event left = next_event();
  CHECK(left.rank == rank);
  CHECK(left.left.value().code() == errc::peer_closed);
  CHECK(listener.peers().receive({.from = rank})->text() == "bye");

  const endpoint next = connect();
  CHECK(next_event().rank != rank);
  const result<status> stale = listener.peers().send("x"sv, {.to = rank});
  CHECK(stale == errc::peer_closed);
  CHECK_THAT(stale.error().message(), Contains("client " + std::to_string(rank)));
  CHECK(listener.peers().receive({.from = rank}) == errc::peer_closed);
  CHECK(listener.peers().send("x"sv, {.to = 1 << 30}) == errc::peer_closed);
}

TEST_CASE_METHOD(service,
                 "a client hears that it has been disconnected, and a closed endpoint refuses",
                 "[.][service]") {
  const endpoint client = connect();
  operation waiting = client.peers().async_receive({.tag = 1});
  const int rank = next_event().rank;
  listener.peers().send("go away"sv, {.to = rank}).value();
  listener.disconnect(rank);
  CHECK(client.async_event().wait()->left.value().code() == errc::peer_closed);
  CHECK(client.peers().receive()->text() == "go away");
  CHECK_THAT(waiting.wait().error().message(), Contains("the service at " + listener.address()));
  CHECK(next_event().left);

  operation pending = listener.peers().async_receive();
  listener.close();
  CHECK(pending.wait() == errc::stopped);
  CHECK(listener.peers().receive() == errc::stopped);
}

TEST_CASE_METHOD(service, "two services of one runtime keep their clients apart", "[.][service]") {
  const endpoint other = home.listen("127.0.0.1:0", {.key = "another key, as long"}).value();
  const endpoint client = connect();
  const int rank = next_event().rank;
  CHECK(other.peers().send("x"sv, {.to = rank}) == errc::peer_closed);
  other.disconnect(rank);
  client.peers().send("mine"sv, {.to = 0}).value();
  CHECK(listener.peers().receive()->text() == "mine");
  CHECK_FALSE(other.peers().try_probe()->has_value());
}

TEST_CASE_METHOD(service,
                 "a drained server answers the calls that had come, and its clients reconnect",
                 "[.][service]") {
  const std::string address = listener.address();
  std::optional<server> handlers(std::in_place, listener.peers(), queue,
                                 server_options{.max_running = 2});
  handlers->handle("slow", [&](message arguments) -> task<message> {
    (co_await queue.async_sleep(1ms)).value();
    co_return arguments;
  });
  const endpoint client = connect();
  std::vector<operation<message>> calls;
  calls.reserve(10);
  for (std::size_t i = 0; i < 10; ++i)
    calls.push_back(client.peers().async_call(0, "slow", std::string(i * 30'000, 'x')));
  const auto received = [&] { return home.snapshot()->sum("peer", "received_eager_messages"); };
  for (int pings = 0; received() < 10 + pings; ++pings) {
    client.peers().send("have they come?"sv, {.to = 0}).value();
    listener.peers().receive().value();
  }

  listener.stop_listening();
  CHECK(away.connect(address, {.key = key}) == errc::peer_failed);
  queue.run(handlers->drain());
  operation late = client.peers().async_call(0, "slow");
  while (!late.done()) queue.poll();
  CHECK(late.wait() == errc::unavailable);
  CHECK_THAT(late.wait().error().message(), Contains("did not run"));
  handlers.reset();
  listener.close();
  for (std::size_t i = 0; i < 10; ++i) CHECK(calls[i].wait()->size() == i * 30'000);

  operation again = away.async_connect(address, {.key = key, .retry_for = 1h});
  CHECK(again.wait_for(30ms) == errc::timed_out);
  listener = home.listen(address, {.key = key}).value();
  CHECK(again.wait());
}

TEST_CASE("a client that stalls in the middle of a request holds up no other", "[.][service]") {
  service both("tcp");
  const runtime lazy = runtime::start({{"HERALD_PROGRESS", "manual"},
                                       {"HERALD_EAGER_LIMIT", "0"},
                                       {"HERALD_TRANSPORTS", "tcp"}})
                           .value();
  const endpoint stalled = lazy.connect(both.listener.address(), {.key = key}).value();
  const operation unfinished = stalled.peers().async_call(0, "echo");
  server handlers(both.listener.peers(), both.queue);
  handlers.handle("echo", [](message arguments) { return arguments; });
  const endpoint client = both.connect();
  operation call = client.peers().async_call(0, "echo", "next"sv);
  while (!call.done()) both.queue.poll();
  CHECK(call.wait()->text() == "next");
  both.listener.close();
}

TEST_CASE_METHOD(service, "a service calls its client's handlers too", "[.][service]") {
  const endpoint client = connect();
  completion_queue clients_queue = completion_queue::open(client.peers()).value();
  server handlers(client.peers(), clients_queue);
  handlers.handle("name", [](const message&) { return "Ada"s; });
  operation call = listener.peers().async_call(next_event().rank, "name");
  while (!call.done()) clients_queue.poll();
  CHECK(call.wait()->text() == "Ada");
  listener.close();
  clients_queue.run(); // The server ends with its connection.
}

TEST_CASE_METHOD(service, "what keeps a client out is named, and the key is not", "[.][service]") {
  const result<endpoint> wrong =
      away.connect(listener.address(), {.key = "guessed, and long enough", .retry_for = 1h});
  CHECK(wrong == errc::rejected);
  CHECK_THAT(wrong.error().message(),
             Contains(listener.address() + " (it has another key)") && !Contains("guessed"));
  CHECK(away.connect(listener.address(), {}) == errc::invalid_argument);
  CHECK_THAT(home.listen("127.0.0.1:0", {.key = "fifteen bytes.."}).error().message(),
             Contains("at least 16") && Contains("herald key"));
  CHECK(away.connect("nowhere", {.key = key}) == errc::invalid_argument);
  CHECK(home.listen(listener.address(), {.key = key}) == errc::listen_failed);
  CHECK(runtime::start({{"HERALD_TRANSPORTS", "shm"}})->listen("127.0.0.1:0", {.key = key}) ==
        errc::invalid_setting);
  listener.stop_listening();
  CHECK_THAT(away.connect(listener.address(), {.key = key, .retry_for = 20ms}).error().message(),
             Contains("Connection refused"));
  CHECK(away.async_connect(listener.address(), {.key = key, .retry_for = 1h})
            .expires_after(5ms)
            .wait() == errc::timed_out);
}

TEST_CASE_METHOD(service, "a service can be reached over IPv6", "[.][service]") {
  if (!has_ipv6()) {
    WARN("This host has no IPv6 loopback address, so this case is not checked.");
    return;
  }
  listener = home.listen("[::1]:0", {.key = key}).value();
  connect().peers().send("six"sv, {.to = 0}).value();
  CHECK(listener.peers().receive()->text() == "six");
}

TEST_CASE_METHOD(service, "clients that give up at any moment leave nothing behind",
                 "[.][service]") {
  const std::size_t sockets = descriptors_to("socket:");
  static_cast<void>(connect());
  for (int i = 0; i < 200; ++i) {
    operation attempt = away.async_connect(listener.address(), {.key = key});
    if (const result<endpoint> made = attempt.wait_for(i * 5us))
      static_cast<void>(made->peers().async_call(0, "nobody", std::string(100, 'x')));
  }
  const endpoint last = connect();
  last.peers().send("last"sv, {.to = 0}).value();
  CHECK(listener.peers().receive()->text() == "last");
  while (descriptors_to("socket:") > sockets + 2) queue.async_sleep(1ms).wait().value();
}

TEST_CASE_METHOD(service, "one server holds 1,000 clients, and its memory returns when they leave",
                 "[.][crowd]") {
  constexpr std::size_t count = 1000;
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  server handlers(listener.peers(), queue);
  handlers.handle("echo", [](message arguments) { return arguments; });
  const auto come_and_go = [&](std::size_t clients) {
    operation first = listener.async_event();
    std::vector<operation<endpoint>> attempts;
    attempts.reserve(clients);
    for (std::size_t i = 0; i < clients; ++i)
      attempts.push_back(away.async_connect(listener.address(), {.key = key}));
    std::vector<endpoint> all;
    std::vector<operation<message>> calls;
    calls.reserve(clients);
    for (operation<endpoint>& each : attempts)
      calls.push_back(all.emplace_back(each.wait().value())
                          .peers()
                          .async_call(0, "echo", std::string(3000, 'x')));
    std::set<int> ranks{first.wait()->rank};
    while (ranks.size() < clients) ranks.insert(next_event().rank);
    for (operation<message>& each : calls) {
      while (!each.done()) queue.poll();
      REQUIRE(each.wait()->size() == 3000);
    }
    CHECK(ring_ends() <= 2 * 10 + 2 * 16); // However many clients there are.
    CHECK(descriptors_to("socket:") < 2 * clients + 100);
    all.clear();
    while (!ranks.empty()) REQUIRE(ranks.erase(next_event().rank) == 1);
  };
  come_and_go(1);
  const std::size_t sockets = descriptors_to("socket:");
  const std::size_t before = ::mallinfo2().uordblks;
  std::array<std::size_t, 6> after{};
  for (std::size_t& each : after) {
    come_and_go(count);
    while (descriptors_to("socket:") > sockets || ring_ends() != 0)
      queue.async_sleep(1ms).wait().value();
    // The actors forget a client after its socket has closed, so read until the figure stands
    // still.
    do {
      each = ::mallinfo2().uordblks;
      std::this_thread::sleep_for(50ms);
    } while (::mallinfo2().uordblks != each);
  }
  CAPTURE(before, after);
  CHECK(after.back() < before + (8 << 20)); // The bounded pools of three threads keep their spares.
  // Those fill up in some rounds, as timing has it. A leak would show in every round.
  const auto steady = std::ranges::adjacent_find(
      after, [](std::size_t a, std::size_t b) { return b < a + 100 * count; });
  CHECK(steady != after.end());
}

} // namespace
} // namespace herald::test
