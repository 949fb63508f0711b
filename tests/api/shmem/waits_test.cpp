// Waits, tests and locks.

#include <random>
#include <set>
#include <thread>

#include "tests/api/shmem/pes.hpp"

namespace herald::test {
namespace {

using namespace std::chrono_literals;

/// The delays are about as long as a waiter spins, so a write meets it at each step of falling
/// asleep.
TEST_CASE("a waiter is woken by each kind of write, whenever that comes", "[waits]") {
  const symmetric<long> block(10'000);
  const std::vector<long> values = GENERATE(std::vector<long>(1), std::vector<long>(10'000));
  long* const flag = &block[values.size() - 1];
  std::minstd_rand random(1);
  for (long round = 1; round <= 200; ++round) {
    if (me != 0 || round != 1)
      shmem_long_wait_until(flag, SHMEM_CMP_GE, me == 0 ? round - 1 : round);
    const auto end = std::chrono::steady_clock::now() + random() % 400 * 1us;
    while (std::chrono::steady_clock::now() < end) continue;
    if (round % 3 == 0) {
      shmem_long_atomic_inc(flag, right);
    } else {
      shmem_long_put(block.data(), std::vector(values.size(), round).data(), values.size(), right);
    }
    shmem_fence();
  }
  shmem_barrier_all();
  CHECK(*flag == 200);
}

TEST_CASE("a sleeper outlasts writes that are not enough", "[waits]") {
  const symmetric<int> words(2);
  for (int i = 0; me == pes - 1 && i < 5; ++i) {
    std::this_thread::sleep_for(2ms);
    shmem_int_atomic_inc(&words[1], 0);
    shmem_int_atomic_inc(&words[0], 0);
    shmem_quiet();
  }
  if (me == 0) shmem_int_wait_until(words.data(), SHMEM_CMP_EQ, 5);
  shmem_barrier_all();
  CHECK(words[1] == (me == 0 ? 5 : 0));
}

TEST_CASE("comparisons follow the sign of their type", "[waits]") {
  static short negative = -1;
  static unsigned long large = ~0UL;
  std::vector<int> verdicts;
  for (const int cmp :
       {SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT, SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE}) {
    verdicts.push_back(100 * shmem_short_test(&negative, cmp, -1) +
                       10 * shmem_short_test(&negative, cmp, 0) + shmem_ulong_test(&large, cmp, 0));
  }
  CHECK(verdicts == std::vector{100, 11, 1, 101, 10, 110});
}

TEST_CASE("waits and tests on arrays heed the mask, and starve no variable", "[waits]") {
  const symmetric<int> words(4);
  std::array mask{0, 1, 0, 0};
  std::array values{5, 0, 6, 7};
  std::array<std::size_t, 4> indices{};
  CHECK(shmem_int_test_any(words.data(), 4, mask.data(), SHMEM_CMP_NE, 0) == SIZE_MAX);
  CHECK(shmem_int_test_all(words.data(), 0, nullptr, SHMEM_CMP_NE, 0) == 1);
  CHECK(shmem_int_wait_until_any(&words[1], 1, &mask[1], SHMEM_CMP_NE, 0) == SIZE_MAX);
  CHECK(shmem_int_wait_until_some(&words[1], 1, indices.data(), &mask[1], SHMEM_CMP_NE, 0) == 0);
  shmem_barrier_all();
  shmem_int_atomic_set(&words[2], 6, right);
  CHECK(shmem_int_wait_until_any(words.data(), 4, nullptr, SHMEM_CMP_NE, 0) == 2);
  CHECK(shmem_int_test_all_vector(words.data(), 4, mask.data(), SHMEM_CMP_EQ, values.data()) == 0);
  shmem_barrier_all();
  shmem_int_atomic_set(&words[0], 5, right);
  shmem_int_atomic_set(&words[3], 7, right);
  shmem_int_wait_until_all_vector(words.data(), 4, mask.data(), SHMEM_CMP_EQ, values.data());
  CHECK(shmem_int_test_some(words.data(), 4, indices.data(), mask.data(), SHMEM_CMP_LT, 7) == 2);
  CHECK((indices[0] == 0 && indices[1] == 2));
  std::set<std::size_t> seen;
  for (int i = 0; i < 200; ++i)
    seen.insert(shmem_int_wait_until_any(words.data(), 4, mask.data(), SHMEM_CMP_GE, 0));
  CHECK(seen == std::set<std::size_t>{0, 2, 3});
}

TEST_CASE("a lock lets one PE in at a time, and ends as zeros", "[waits]") {
  const symmetric<long> locks(2);
  const symmetric<long> counts(2);
  for (std::size_t round = 0; round < 400; ++round) {
    long* const lock = &locks[round % 2];
    if (round % 5 != 0 || shmem_test_lock(lock) != 0) shmem_set_lock(lock);
    shmem_long_p(&counts[round % 2], shmem_long_g(&counts[round % 2], 0) + 1, 0);
    shmem_clear_lock(lock);
  }
  shmem_barrier_all();
  CHECK(counts.content() == std::vector<long>(2, me == 0 ? 200 * pes : 0));
  CHECK(locks.content() == std::vector<long>(2));
  shmem_barrier_all();

  if (me == 0) shmem_set_lock(locks.data());
  shmem_barrier_all();
  CHECK(shmem_test_lock(locks.data()) == 1);
  shmem_barrier_all();
  if (me == 0) shmem_clear_lock(locks.data());
}

TEST_CASE("several threads sleep on variables of their own", "[.threads]") {
  const symmetric<long> flags(3);
  std::vector<std::jthread> threads;
  for (long& each : flags)
    threads.emplace_back([&each] { shmem_long_wait_until(&each, SHMEM_CMP_EQ, 2); });
  for (int i = 0; i < 6; ++i) {
    std::this_thread::sleep_for(1ms);
    shmem_long_atomic_inc(&flags[static_cast<std::size_t>(i % 3)], i % 2 == 0 ? right : me);
  }
  shmem_quiet();
  threads.clear();
  CHECK(flags.content() == std::vector<long>(3, 2));
}

TEST_CASE("a sleeper sees a store that no call has made", "[.threads]") {
  static long flag;
  auto* const theirs = static_cast<long*>(shmem_ptr(&flag, right));
  const std::jthread writer([&] {
    std::this_thread::sleep_for(50ms);
    std::atomic_ref(theirs != nullptr ? *theirs : flag) = 1;
  });
  shmem_long_wait_until(&flag, SHMEM_CMP_NE, 0);
  CHECK(flag == 1);
}

} // namespace
} // namespace herald::test
