#include <array>
#include <cmath>
#include <list>
#include <numeric>
#include <thread>

#include <herald/herald.hpp>

#include "tests/api/cpp/ranks.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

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

TEST_CASE_METHOD(ranks, "a snapshot shows what has moved, also once the runtime has stopped") {
  const snapshot before = job.snapshot().value();
  const std::vector<char> data(300'000);
  operation send = world.async_send(data, {.to = next});
  CHECK(world.receive());
  CHECK(send.wait());
  meet();
  job.stop();

  const snapshot after = job.snapshot().value();
  CHECK(after.taken_at() > before.taken_at());
  CHECK(before.sum("peer", "sent_rendezvous_bytes") == 0);
  CHECK(after.sum("peer", "sent_rendezvous_bytes") == 300'000);
  CHECK(after.find("peer", std::to_string(next), "sent_rendezvous_messages").value().value == 1);
  CHECK(after.find("communicator", "0", "name").value().kind == metric_kind::text);
  CHECK_FALSE(after.find("sent_rendezvous_bytes"));
  const double busy_seconds = after.sum("actor", "busy_seconds");
  CHECK((busy_seconds > 0 && busy_seconds < 1000)); // In nanoseconds it would be far more.

  const std::vector<metric::bucket> sizes = after.find("message_size_bytes").value().buckets;
  CHECK(std::ranges::lower_bound(sizes, 300'000, {}, &metric::bucket::up_to)->count == 1);
  CHECK(std::isinf(sizes.back().up_to));
  CHECK_THAT(after.prometheus_text(),
             Catch::Contains("peer=\"" + std::to_string(next) + "\"} 300000\n"));
}

TEST_CASE("one rank serves the metrics, and its port is free as soon as it stops") {
  ranks serving(settings{{"HERALD_METRICS_HTTP", "0"}});
  const ranks other;
  const std::optional<metric> address = serving.job.snapshot()->find("http_address");
  std::array servers{address ? 1 : 0};
  other.world.async_allreduce(servers, reduction::sum).wait().value();
  CHECK(servers[0] == 1);
  if (address)
    CHECK(other.job.listen(address->text, {.key = "a key of 16 bytes"}) == errc::listen_failed);
  serving.job.stop();
  if (address) CHECK(other.job.listen(address->text, {.key = "a key of 16 bytes"}));
}

TEST_CASE_METHOD(ranks, "a probe tells how much room a message needs") {
  const std::vector<double> data(100'000, world.rank());
  operation send = world.async_send(data, {.to = next, .tag = 1});
  std::vector<double> into(world.probe({.tag = 1})->count<double>());
  CHECK(world.try_probe({.tag = 1})->has_value());
  CHECK(world.receive(into, {.tag = 1})->source == previous);
  CHECK((into == std::vector<double>(data.size(), previous)));
  CHECK(send.wait()->bytes == 800'000);
  CHECK_FALSE(world.try_probe({.tag = 1})->has_value());
}

TEST_CASE_METHOD(ranks, "all 64 tag bits match, except those that are ignored") {
  constexpr std::uint64_t top = 1ULL << 63;
  world.send(std::string("low"), {.to = next, .tag = 0x21}).value();
  world.send(std::string("top"), {.to = next, .tag = top | 0x2f}).value();
  std::string text(3, ' ');
  CHECK(world.receive(text, {.from = previous, .tag = top | 0x20, .ignore = 0xf})->tag ==
        (top | 0x2f));
  CHECK(text == "top");
  CHECK(world.receive(text, {.from = previous, .ignore = any_tag})->tag == 0x21);
}

TEST_CASE_METHOD(ranks, "an operation outlasts a deadline, and another thread can cancel it") {
  std::array<int, 1> into{};
  operation receive = world.async_receive(into, {.tag = 3});
  CHECK(receive.wait_for(std::chrono::milliseconds(5)) == errc::timed_out);
  CHECK_FALSE(receive.done());
  const std::jthread other([&] { receive.cancel(); });
  CHECK(receive.wait() == errc::cancelled);
}

TEST_CASE_METHOD(ranks, "dropping an operation cancels it, and loses no other message") {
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

TEST_CASE_METHOD(ranks, "errors are values that say what is wrong") {
  std::array<int, 2> data{};
  const result<status> sent = world.send(data, {.to = 99});
  CHECK(sent == errc::invalid_argument);
  CHECK_THROWS_WITH(sent.value(), Catch::Contains("`to` is 99"));
  CHECK(world.async_probe({.from = -5}).wait() == errc::invalid_argument);
  world.send(data, {.to = next, .tag = 5}).value();
  CHECK(world.receive(std::span(data).first(1), {.tag = 5}) == errc::truncated);
  CHECK(runtime::start({{"HERALD_SPIN", "long"}}) == errc::invalid_setting);
}

TEST_CASE_METHOD(ranks, "collectives run side by side, and their errors are values") {
  std::vector<double> sums(20'000, world.rank() + 1);
  std::array<std::int8_t, 2> extremes{static_cast<std::int8_t>(world.rank()),
                                      static_cast<std::int8_t>(-world.rank())};
  std::array<std::uint16_t, 1> product{65535};
  std::string word = world.rank() == 1 ? "one" : "???";
  std::array all{world.async_allreduce(sums, reduction::sum), world.async_broadcast(word, 1),
                 world.async_allreduce(extremes, reduction::min), world.async_barrier(),
                 world.async_allreduce(product, reduction::product)};
  for (operation<void>& each : all | std::views::reverse) CHECK(each.wait());
  CHECK((sums == std::vector<double>(20'000, world.size() * (world.size() + 1) / 2.0)));
  CHECK(word == "one");
  CHECK(extremes == std::array<std::int8_t, 2>{0, static_cast<std::int8_t>(1 - world.size())});
  CHECK(product[0] == (world.size() % 2 == 0 ? 1 : 65535));

  CHECK(world.async_broadcast(word, -1).wait() == errc::invalid_argument);
  CHECK(world.async_allreduce(sums, reduction{9}).wait() == errc::invalid_argument);
  word.resize(world.rank() == 0 ? 3 : 1);
  CHECK((world.async_broadcast(word, 0).wait() == errc::truncated) == (world.rank() != 0));
}

TEST_CASE_METHOD(ranks, "parts are gathered, scattered and exchanged in rank order") {
  const int rank = world.rank();
  const auto size = static_cast<std::size_t>(world.size());
  std::vector<int> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::array mine{rank};
  const std::vector<int> own(size, rank);
  std::vector<int> gathered(rank == 1 ? size : 0), shared(size), exchanged(size);
  std::array<int, 1> dealt{}, sum{rank}, prefix{rank};
  std::array all{
      world.async_gather(mine, gathered, 1),      world.async_scatter(numbers, dealt, 0),
      world.async_allgather(mine, shared),        world.async_alltoall(own, exchanged),
      world.async_reduce(sum, reduction::max, 0), world.async_scan(prefix, reduction::sum)};
  for (operation<void>& each : all) CHECK(each.wait());
  CHECK((rank != 1 || gathered == numbers));
  CHECK(dealt == mine);
  CHECK(shared == numbers);
  CHECK(exchanged == numbers);
  CHECK(sum[0] == (rank == 0 ? world.size() - 1 : rank));
  CHECK(prefix[0] == rank * (rank + 1) / 2);
  CHECK(world.async_allgather(mine, dealt).wait() == errc::invalid_argument);
}

TEST_CASE_METHOD(ranks, "an operation that expires has had no effect") {
  CHECK(world.async_receive().expires_after(2ms).wait() == errc::timed_out);
  CHECK(world.async_probe().expires_at({}).wait() == errc::timed_out);
  const std::array<int, 1> data{1};
  CHECK(world.async_send(data, {.to = next, .tag = 1, .synchronous = true})
            .expires_after(1ms)
            .wait() == errc::timed_out);
  operation later = world.async_receive({.tag = 2}).expires_after(1h).expires_after(1ms);
  CHECK(later.wait() == errc::timed_out);
  CHECK(later.done());
  meet();
  CHECK_FALSE(world.try_probe({.ignore = any_tag})->has_value());
}

TEST_CASE_METHOD(ranks, "stopping ends a rank's own operations, and its peers' that need it") {
  std::array<int, 1> data{};
  operation pending = world.async_receive(data, {.from = previous, .tag = 6});
  world.send(std::array{1}, {.to = next, .tag = 7}).value();
  world.probe({.from = previous, .tag = 7}).value();
  if (world.rank() != 0) CHECK(pending.wait() == errc::peer_closed);
  job.stop();
  if (world.rank() == 0) CHECK(pending.wait() == errc::stopped);
  CHECK(world.send(data, {.to = next}) == errc::stopped);
}

} // namespace
} // namespace herald::test
