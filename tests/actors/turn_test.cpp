// The rules of turns. Handlers force each interleaving by acting while the turn is held.

#include <numeric>
#include <thread>

#include <catch2/catch.hpp>

#include "actors/turn/port.hpp"

namespace herald::actors {
namespace {

struct note {
  int number;
};

struct recorder final : actor {
  explicit recorder(board& notices) : actor(notices, "recorder") {}

  void handle(const note& message) {
    seen.push_back(message.number);
    if (while_held) while_held(message.number);
  }

  bool mail(int number) {
    if (!push(in.wrap({number}))) return false;
    knock();
    return true;
  }

  port<note> in{this};
  std::vector<int> seen;
  std::function<void(int)> while_held;
};

std::vector<int> count_to(int end) {
  std::vector<int> numbers(static_cast<std::size_t>(end));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

void run_ready(board& notices) {
  while (notices.ready != 0)
    notices.for_each(notices.ready.exchange(0), [](actor& each) { each.run(); });
}

TEST_CASE("mail that comes while the turn is held is handled before it is let go", "[turn]") {
  board notices;
  recorder target(notices);
  target.while_held = [&](int number) {
    if (number != 0) return;
    CHECK_FALSE(target.in.lend({9}));
    target.mail(1);
    CHECK(target.seen.size() == 1);
  };
  CHECK(target.in.lend({0}));
  CHECK(target.seen == count_to(2));
}

TEST_CASE("mail that just misses the holder is handled by its sender", "[turn]") {
  board notices;
  recorder target(notices);
  target.while_held = [&](int number) {
    if (number == 0) target.push(target.in.wrap({1}));
  };
  target.in.lend({0});
  CHECK(target.seen.size() == 1);
  target.knock();
  CHECK(target.seen == count_to(2));
}

TEST_CASE("lent work does not overtake mail", "[turn]") {
  board notices;
  recorder target(notices);
  target.push(target.in.wrap({0}));
  target.schedule();
  CHECK_FALSE(target.in.lend({1}));
  target.mail(1);
  CHECK(target.seen == count_to(2));
}

TEST_CASE("a holder that has used up its budget leaves the actor ready", "[turn]") {
  board notices;
  recorder target(notices);
  target.while_held = [&](int number) {
    if (number + 1 < 5000) target.mail(number + 1);
  };
  target.in.lend({0});
  CHECK(target.seen.size() < 5000);
  CHECK(notices.ready == target.bit());
  run_ready(notices);
  CHECK(target.seen == count_to(5000));
}

TEST_CASE("work that a full queue refuses stays with its sender, in order", "[turn]") {
  board notices;
  recorder source(notices);
  recorder target(notices);
  constexpr int total = 3 * actor::queue_capacity;
  target.lend([&] {
    source.lend([&] {
      for (int number = 0; number < total; ++number) source.send(target.in, {number});
    });
    CHECK_FALSE(target.has_room());
  });
  run_ready(notices);
  CHECK(target.seen == count_to(total));
}

TEST_CASE("threads that lend and mail at once lose nothing, and each keeps its order", "[turn]") {
  constexpr int threads = 4;
  constexpr int each = 20'000;
  board notices;
  recorder target(notices);
  std::vector<std::jthread> senders;
  senders.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    senders.emplace_back([&, thread] {
      for (int number = thread * each; number < (thread + 1) * each; ++number) {
        while (!target.in.lend({number}) && !target.mail(number)) {
          run_ready(notices);
          std::this_thread::yield();
        }
      }
      run_ready(notices);
    });
  }
  senders.clear();
  std::ranges::stable_sort(target.seen, {}, [](int number) { return number / each; });
  CHECK((target.seen == count_to(threads * each)));
}

} // namespace
} // namespace herald::actors
