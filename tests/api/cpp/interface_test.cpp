#include <array>
#include <list>
#include <thread>

#include <catch2/catch.hpp>
#include <herald/herald.hpp>

#include "tests/support/job_main.hpp"

namespace herald::test {
namespace {

std::optional<runtime> job;

struct neighbours {
  communicator world = job.value().world();
  int next = (world.rank() + 1) % world.size();
  int previous = (world.rank() + world.size() - 1) % world.size();
};

template <class Range>
concept sends_later = requires(communicator world) { world.async_send(std::declval<Range>(), {}); };
template <class Range>
concept receives = requires(communicator world) { world.receive(std::declval<Range>()); };

// Misuse does not compile.
static_assert(sends_later<const std::vector<int>&> && sends_later<std::span<int>>);
static_assert(sends_later<std::vector<int>> && !sends_later<const std::vector<int>>);
static_assert(!sends_later<std::list<int>&> && !sends_later<const char (&)[3]>);
static_assert(!sends_later<std::vector<std::string>&> && !sends_later<std::vector<int*>&>);
static_assert(receives<std::string&> && !receives<std::string> && !receives<const std::string&>);

TEST_CASE_METHOD(neighbours, "a probe tells how much room a message needs") {
  const std::vector<double> data(100'000, world.rank());
  operation send = world.async_send(data, {.to = next, .tag = 1});
  std::vector<double> into(world.probe({.tag = 1})->count<double>());
  CHECK(world.try_probe({.tag = 1})->has_value());
  CHECK(world.receive(into, {.tag = 1})->source == previous);
  CHECK((into == std::vector<double>(data.size(), previous)));
  CHECK(send.wait()->bytes == 800'000);
  CHECK_FALSE(world.try_probe({.tag = 1})->has_value());
}

TEST_CASE_METHOD(neighbours, "all 64 tag bits match, except those that are ignored") {
  constexpr std::uint64_t top = 1ULL << 63;
  world.send(std::string("low"), {.to = next, .tag = 0x21}).value();
  world.send(std::string("top"), {.to = next, .tag = top | 0x2f}).value();
  std::string text(3, ' ');
  CHECK(world.receive(text, {.from = previous, .tag = top | 0x20, .ignore = 0xf})->tag ==
        (top | 0x2f));
  CHECK(text == "top");
  CHECK(world.receive(text, {.from = previous, .ignore = any_tag})->tag == 0x21);
}

TEST_CASE_METHOD(neighbours, "an operation outlasts a deadline, and another thread can cancel it") {
  std::array<int, 1> into{};
  operation receive = world.async_receive(into, {.tag = 3});
  CHECK(receive.wait_for(std::chrono::milliseconds(5)) == errc::timed_out);
  CHECK_FALSE(receive.done());
  const std::jthread other([&] { receive.cancel(); });
  CHECK(receive.wait() == errc::cancelled);
}

TEST_CASE_METHOD(neighbours, "dropping an operation cancels it, and loses no other message") {
  std::array<int, 1> value{7};
  static_cast<void>(world.async_send(value, {.to = world.rank(), .tag = 4, .synchronous = true}));
  std::array<int, 1> into{};
  static_cast<void>(world.async_receive(into, {.tag = 4}));
  CHECK(into[0] == 0);
  value[0] = 8;
  world.send(value, {.to = world.rank(), .tag = 4}).value();
  world.receive(into, {.tag = 4}).value();
  CHECK(into[0] == 8);
}

TEST_CASE_METHOD(neighbours, "errors are values that say what is wrong") {
  std::array<int, 2> data{};
  const result<status> sent = world.send(data, {.to = 99});
  CHECK(sent == errc::invalid_argument);
  CHECK_THROWS_WITH(sent.value(), Catch::Contains("`to` is 99"));
  CHECK(world.async_probe({.from = -5}).wait() == errc::invalid_argument);
  world.send(data, {.to = next, .tag = 5}).value();
  CHECK(world.receive(std::span(data).first(1), {.tag = 5}) == errc::truncated);
  CHECK(runtime::start({{"HERALD_SPIN", "long"}}) == errc::invalid_setting);
  
}

TEST_CASE_METHOD(neighbours, "stopping ends a rank's own operations, and its peers' that need it") {
  std::array<int, 1> data{};
  operation pending = world.async_receive(data, {.from = previous, .tag = 6});
  world.send(std::array{1}, {.to = next, .tag = 7}).value();
  world.probe({.from = previous, .tag = 7}).value();
  if (world.rank() == 1) CHECK(pending.wait() == errc::peer_closed);
  if (world.rank() == 2) CHECK(pending.wait() == errc::peer_closed);
  job.value().stop();
  if (world.rank() == 0) CHECK(pending.wait() == errc::stopped);
  CHECK(world.send(data, {.to = next}) == errc::stopped);
}

} // namespace

void join_job() {
  job = runtime::start().value();
}
void leave_job() {
  job.reset();
}

} // namespace herald::test
