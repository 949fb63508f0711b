// The rules of turns. Handlers force each interleaving by acting while the turn is held.

#include <future>
#include <numeric>
#include <thread>

#include "actors/kernel/port.hpp"
#include "memory/cpu/thread_fence.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/seccomp.hpp"

namespace herald::actors {
namespace {

struct note {
  int number;
};

struct recorder final : actor {
  explicit recorder(kernel& shared) : actor(shared, "recorder") {}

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

/// Leaves this thread keeping the actor's turn.
void keep_turn(kernel& shared, actor& target) {
  REQUIRE(memory::enable_thread_fence());
  shared.turns_may_be_kept = true;
  for (std::uint32_t i = 0; i <= turn::streak_to_keep; ++i) target.lend([] {});
}

std::vector<int> count_to(int end) {
  std::vector<int> numbers(static_cast<std::size_t>(end));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

void run_ready(kernel& shared) {
  while (shared.ready != 0)
    shared.for_each(shared.ready.exchange(0), [](actor& each) { each.run(); });
}

/// For each test of a rule, whose thread has kept the turn or has not.
void keep_turn_or_not(kernel& shared, recorder& target) {
  if (GENERATE(false, true)) keep_turn(shared, target);
}

TEST_CASE("mail that comes while the turn is held is handled before it is let go", "[turn]") {
  kernel shared;
  recorder target(shared);
  keep_turn_or_not(shared, target);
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
  kernel shared;
  recorder target(shared);
  keep_turn_or_not(shared, target);
  target.while_held = [&](int number) {
    if (number == 0) target.push(target.in.wrap({1}));
  };
  target.in.lend({0});
  CHECK(target.seen.size() == 1);
  target.knock();
  CHECK(target.seen == count_to(2));
}

TEST_CASE("lent work does not overtake mail", "[turn]") {
  kernel shared;
  recorder target(shared);
  target.push(target.in.wrap({0}));
  target.schedule();
  CHECK_FALSE(target.in.lend({1}));
  target.mail(1);
  CHECK(target.seen == count_to(2));
}

TEST_CASE("a keeper that finds mail handles it before its own work", "[turn]") {
  kernel shared;
  recorder target(shared);
  keep_turn(shared, target);
  target.push(target.in.wrap({0}));
  target.schedule();
  CHECK(target.in.lend({1}));
  CHECK(target.seen == count_to(2));
}

TEST_CASE("a holder that has used up its budget leaves the actor ready", "[turn]") {
  kernel shared;
  recorder target(shared);
  keep_turn_or_not(shared, target);
  target.while_held = [&](int number) {
    if (number + 1 < 5000) target.mail(number + 1);
  };
  target.in.lend({0});
  CHECK(target.seen.size() < 5000);
  CHECK(shared.ready == target.bit());
  run_ready(shared);
  CHECK(target.seen == count_to(5000));
}

TEST_CASE("work that a full queue refuses stays with its sender, in order", "[turn]") {
  kernel shared;
  recorder source(shared);
  recorder target(shared);
  keep_turn_or_not(shared, target);
  constexpr int total = 3 * actor::queue_capacity;
  target.lend([&] {
    source.lend([&] {
      for (int number = 0; number < total; ++number) source.send(target.in, {number});
    });
    CHECK_FALSE(target.has_room());
  });
  run_ready(shared);
  CHECK(target.seen == count_to(total));
}

TEST_CASE("threads that lend and mail at once lose nothing, and each keeps its order", "[turn]") {
  constexpr int threads = 4;
  constexpr int each = 20'000;
  kernel shared;
  recorder target(shared);
  keep_turn_or_not(shared, target);
  std::vector<std::jthread> senders;
  senders.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    senders.emplace_back([&, thread] {
      for (int number = thread * each; number < (thread + 1) * each; ++number) {
        while (!target.in.lend({number}) && !target.mail(number)) {
          run_ready(shared);
          std::this_thread::yield();
        }
      }
      run_ready(shared);
    });
  }
  senders.clear();
  std::ranges::stable_sort(target.seen, {}, [](int number) { return number / each; });
  CHECK((target.seen == count_to(threads * each)));
}

/// Has this thread keep a bare turn, and returns how many takes that needed.
std::uint32_t earn(turn& subject) {
  if (!memory::enable_thread_fence()) return 0;
  for (std::uint32_t takes = 1; takes <= 2 * turn::streak_to_keep && subject.try_take(); ++takes) {
    if (subject.try_keep()) return takes;
    subject.try_release();
  }
  return 0;
}

template <class Work>
auto elsewhere(Work work) {
  return std::async(std::launch::async, work).get();
}

TEST_CASE("a kept turn is recalled without its keeper's help, and must be earned anew", "[turn]") {
  turn subject;
  CHECK(earn(subject) == turn::streak_to_keep + 1);
  CHECK((subject.try_enter() && subject.try_leave()));
  CHECK(elsewhere([&] { return !subject.try_enter() && subject.try_take(); }));
  CHECK_FALSE(subject.try_enter());
  CHECK(subject.try_release());
  CHECK(elsewhere([&] { return earn(subject); }) == 0); // The keeper has not heard yet.
  subject.give_up();
  CHECK(earn(subject) == turn::streak_to_keep + 1);
}

TEST_CASE("a turn is recalled, and not kept again, once a sandbox forbids membarrier", "[turn]") {
  if (test::skips_without_seccomp()) return;
  turn subject;
  REQUIRE(earn(subject) != 0);
  const int error = GENERATE(EPERM, ENOSYS, ENOMEM);
  CHECK(elsewhere([&] {
    return test::filter_system_calls(SYS_membarrier,
                                     SECCOMP_RET_ERRNO | static_cast<unsigned>(error),
                                     SECCOMP_RET_ALLOW, false) &&
           subject.try_take() && subject.try_release();
  }));
  CHECK_FALSE(subject.try_enter());
  subject.give_up();
  CHECK(earn(subject) == 0);
}

TEST_CASE("a keeper that is inside stays alone there, and hears of a recall as it leaves",
          "[turn]") {
  turn subject;
  earn(subject);
  REQUIRE(subject.try_enter());
  CHECK_FALSE((subject.try_enter() || subject.try_take()));
  CHECK_FALSE(elsewhere([&] { return subject.try_take(); }));
  CHECK_FALSE(subject.try_leave());
  subject.give_up();
  CHECK(elsewhere([&] { return subject.try_take(); }));
}

TEST_CASE("mail from another thread is handled wherever the keeper is", "[turn]") {
  kernel shared;
  recorder target(shared);
  keep_turn(shared, target);
  elsewhere([&] { return target.mail(0); });
  CHECK(target.seen == count_to(1));
  keep_turn(shared, target);
  target.lend([&] {
    elsewhere([&] { return target.mail(1); });
    CHECK(target.seen.size() == 1);
  });
  CHECK(target.seen == count_to(2));
}

TEST_CASE("recalls at any moment let nobody in beside the keeper, and strand no mail", "[turn]") {
  constexpr int recalls = 3000;
  kernel shared;
  recorder target(shared);
  keep_turn(shared, target);
  std::atomic<int> handled = 0;
  long shared_count = 0;
  target.while_held = [&](int /*number*/) {
    ++shared_count;
    ++handled;
  };
  std::atomic<long> lends = 0;
  const std::jthread visitor([&] {
    for (int number = 0; number < recalls; ++number) {
      for (const long due = lends + turn::streak_to_keep + 2; lends < due;)
        std::this_thread::yield();
      target.mail(number);
      while (handled == number) std::this_thread::yield();
    }
  });
  for (long count = 0; handled < recalls; lends.store(count, std::memory_order_relaxed)) {
    count += target.lend([&] { ++shared_count; }) ? 1 : 0;
    if (count % (2L * turn::streak_to_keep) == 0) std::this_thread::yield();
  }
  while (!target.lend([&] { CHECK(shared_count == lends + recalls); })) continue;
}

} // namespace
} // namespace herald::actors
