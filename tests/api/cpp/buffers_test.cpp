#include <numeric>
#include <random>

#include "tests/api/cpp/ranks.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

/// A container that can only be moved, and shows when it has been freed.
struct tracked {
  explicit tracked(std::size_t size) : numbers(size, 7) {}
  int* begin() { return numbers.data(); }
  int* end() { return numbers.data() + numbers.size(); }

  std::vector<int> numbers;
  std::unique_ptr<std::shared_ptr<int>> life = std::make_unique<std::shared_ptr<int>>(new int);
};

TEST_CASE_METHOD(ranks, "a receive fits a message of any size, whichever comes first") {
  const std::size_t size = GENERATE(0U, 1U, 5000U, 60'000U, 3'000'000U);
  const bool receive_first = GENERATE(false, true);
  std::string text(size, ' ');
  std::iota(text.begin(), text.end(), 'a');
  operation<message> receive;
  if (receive_first) receive = world.async_receive({.tag = 0x100, .ignore = 0xff});
  meet();
  operation send = world.async_send(text, {.to = next, .tag = 0x142});
  if (!receive_first) {
    world.probe({.tag = 0x142}).value();
    receive = world.async_receive({.tag = 0x142});
  }
  const message got = receive.wait().value();
  CHECK((got.text() == text));
  CHECK(got.source() == previous);
  CHECK(got.tag() == 0x142);
  CHECK((message(got).text() == text));
  CHECK(receive.wait() == errc::invalid_argument);
  CHECK(send.wait());
}

TEST_CASE_METHOD(ranks, "a column arrives as a reversed tile, after both selections have ended") {
  const std::size_t rows = GENERATE(6U, 30'000U);
  std::vector<int> matrix(rows * 5);
  std::iota(matrix.begin(), matrix.end(), world.rank());
  std::vector<int> room(rows * 2, -1);
  operation receive = world.async_receive(
      strided(room, room.size() - 4, {{.count = rows / 2, .stride = -4}, {.count = 2}}));
  world.send(strided(std::as_const(matrix), 3, {{.count = rows, .stride = 5}}), {.to = next})
      .value();
  CHECK(receive.wait().value().count<int>() == rows);
  std::vector<int> expected(room.size(), -1);
  for (std::size_t i = 0; i < rows; ++i)
    expected[room.size() - 4 - i / 2 * 4 + i % 2] = previous + static_cast<int>(3 + 5 * i);
  CHECK((room == expected));
}

struct particle {
  char kind;
  std::string name;
  double mass;
  const particle* partner;
};

template <class... Members>
constexpr bool selectable =
    requires(std::vector<particle> all, Members... members) { strided(all, 0, {}, members...); };
static_assert(selectable<double particle::*> && !selectable<>);
static_assert(!selectable<std::string particle::*> && !selectable<const particle * particle::*>);

TEST_CASE_METHOD(ranks, "chosen members travel without padding, and the others are left alone") {
  const std::vector<particle> mine{{'a', "", 1.5, nullptr}, {'b', "", 2.5, nullptr}};
  std::vector<particle> theirs(3, {'-', "kept", 0, nullptr});
  const selection sent = members_of(mine, &particle::mass, &particle::kind);
  CHECK(sent.size_bytes() == 18);
  operation send = world.async_send(sent, {.to = next});
  world.receive(strided(theirs, 0, {{.count = 2, .stride = 2}}, &particle::mass, &particle::kind))
      .value();
  CHECK((theirs[0].kind == 'a' && theirs[1].kind == '-' && theirs[2].kind == 'b'));
  CHECK((theirs[0].mass == 1.5 && theirs[2].mass == 2.5 && theirs[2].name == "kept"));
  CHECK(send.wait());
}

TEST_CASE_METHOD(ranks, "a selection that reaches outside its array is refused") {
  std::array<int, 10> array{};
  const axis along = GENERATE(axis{4, 3}, axis{3, -1}, axis{SIZE_MAX, 1});
  CHECK(world.send(strided(array, 1, {along}), {.to = next}) == errc::invalid_argument);
  CHECK(world.receive(strided(array, 1, {along})) == errc::invalid_argument);
}

TEST_CASE_METHOD(ranks, "a container that is moved into a receive comes back filled") {
  std::vector<int> room(8);
  const int* address = room.data();
  operation receive = world.async_receive(std::move(room));
  world.send(std::array{1, 2, 3}, {.to = next}).value();
  const filled<std::vector<int>> got = receive.wait().value();
  CHECK(got.count<int>() == 3);
  CHECK(got.buffer == std::vector{1, 2, 3, 0, 0, 0, 0, 0});
  CHECK(got.buffer.data() == address);
}

TEST_CASE_METHOD(ranks, "a dropped send that owns its data goes on, and then frees it") {
  tracked data(1'000'000);
  const std::weak_ptr<int> life = *data.life;
  static_cast<void>(world.async_send(std::move(data), {.to = next}));
  CHECK_FALSE(life.expired());
  meet();
  const message got = world.receive().value();
  CHECK(std::ranges::count(got.as<int>(), 7) == 1'000'000);
  while (!life.expired()) queue.poll();
}

TEST_CASE_METHOD(ranks, "a dropped receive that owns its buffer takes one message") {
  static_cast<void>(world.async_receive(std::string(8, ' ')));
  world.send("first"sv, {.to = next}).value();
  world.send("second"sv, {.to = next}).value();
  CHECK(world.receive()->text() == "second");
}

TEST_CASE_METHOD(ranks, "stopping waits for detached sends") {
  if (world.rank() == 0) {
    static_cast<void>(world.async_send(std::string(2'000'000, 'x'), {.to = 1}));
    world.send("stopping"sv, {.to = 1, .tag = 1}).value();
    job.stop();
  } else if (world.rank() == 1) {
    world.receive({.tag = 1}).value();
    CHECK(world.receive()->size() == 2'000'000);
  }
  job.stop();
}

TEST_CASE_METHOD(ranks, "receives that race their deadlines and cancellations lose no message") {
  constexpr int count = 2000;
  std::mt19937 random(7 + static_cast<unsigned>(world.rank()));
  int received = 0;
  for (int sent = 0; received < count;) {
    operation receive = world.async_receive().expires_after(random() % 50 * 1us);
    if (sent < count)
      static_cast<void>(
          world.async_send(std::vector(random() % 16 == 0 ? 20'000U : 1U, sent++), {.to = next}));
    if (random() % 4 == 0) receive.cancel();
    if (const result<message> got = receive.wait()) {
      REQUIRE(got->as<int>().back() == received++);
    } else {
      REQUIRE((got == errc::timed_out || got == errc::cancelled));
    }
    for (; received == count && sent < count; ++sent)
      world.send(std::array{sent}, {.to = next}).value();
  }
}

} // namespace
} // namespace herald::test
