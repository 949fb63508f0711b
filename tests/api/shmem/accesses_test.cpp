// Puts, gets and atomics.

#include <numeric>
#include <thread>

#include "tests/api/shmem/pes.hpp"

namespace herald::test {
namespace {

std::vector<long> numbers_from(long first, std::size_t count) {
  std::vector<long> all(count);
  std::iota(all.begin(), all.end(), first);
  return all;
}

TEST_CASE("a put frees its source at once, and a get brings the data back", "[accesses]") {
  const std::size_t count = GENERATE(1U, 3U, 1000U, 1500U, 9000U, 300'000U);
  const bool is_blocking = GENERATE(true, false);
  const symmetric<long> block(count + 1);
  std::vector<long> own = numbers_from(me, count);
  (is_blocking ? shmem_long_put : shmem_long_put_nbi)(block.data(), own.data(), count, right);
  if (!is_blocking) shmem_quiet();
  std::ranges::fill(own, -1);
  shmem_barrier_all();
  CHECK(std::ranges::equal(block.first(count), numbers_from(left, count)));
  CHECK(block.back() == 0);
  (is_blocking ? shmem_long_get : shmem_long_get_nbi)(own.data(), block.data(), count, right);
  if (!is_blocking) shmem_quiet();
  CHECK(own == numbers_from(me, count));
}

TEST_CASE("many small puts from one variable each take their own value", "[accesses]") {
  const symmetric<long> block(20'000);
  for (long value = 0; long& each : block) shmem_long_p(&each, value++, right);
  shmem_barrier_all();
  CHECK(block.content() == numbers_from(0, block.size()));
  shmem_putmem(nullptr, nullptr, 0, right);
}

TEST_CASE("strided puts and gets touch only their elements", "[accesses]") {
  const symmetric<short> block(8);
  const std::array<short, 5> own{1, 2, 3, 4, 5};
  shmem_short_iput(&block[1], own.data(), 3, 2, 3, right);
  shmem_barrier_all();
  CHECK(block.content() == std::vector<short>{0, 1, 0, 0, 3, 0, 0, 5});
  std::vector<short> back(4, -1);
  shmem_iget16(back.data(), &block[1], 2, 6, 2, right);
  CHECK(back == std::vector<short>{1, -1, 5, -1});
}

TEST_CASE("a signal, or a flag behind a fence, comes after its data", "[accesses]") {
  const std::size_t count = GENERATE(0U, 2U, 5000U, 100'000U);
  static std::uint64_t signal;
  static long flag;
  const symmetric<long> block(2 * count + 1);
  for (long round = 1; round <= 10; ++round) {
    const std::vector<long> own = numbers_from(round, count);
    signal = 5;
    flag = 0;
    shmem_barrier_all();
    shmem_long_put_signal(block.data(), own.data(), count, &signal, 2,
                          round % 2 == 0 ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET, right);
    // The runtime's thread then stores both, and the wait has nothing left to do.
    if (round > 8) std::this_thread::sleep_for(std::chrono::milliseconds(30));
    REQUIRE(shmem_signal_wait_until(&signal, SHMEM_CMP_NE, 5) == (round % 2 == 0 ? 7 : 2));
    REQUIRE(std::ranges::equal(block.first(count), own));
    shmem_long_put_nbi(&block[count], own.data(), count, right);
    shmem_fence();
    shmem_long_p(&flag, 1, right);
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
    REQUIRE(std::ranges::equal(block.subspan(count, count), own));
    shmem_barrier_all();
  }
}

TEST_CASE("each atomic gives the old value, and leaves its neighbours alone", "[accesses]") {
  const symmetric<unsigned> words(3);
  unsigned* const word = &words[1];
  shmem_uint_atomic_set(word, 0xfffffffe, right);
  shmem_fence();
  CHECK(shmem_uint_atomic_fetch_add(word, 14, right) == 0xfffffffe);
  CHECK(shmem_uint_atomic_compare_swap(word, 11, 1, right) == 12);
  CHECK(shmem_uint_atomic_compare_swap(word, 12, 6, right) == 12);
  CHECK(shmem_uint_atomic_fetch_and(word, 3, right) == 6);
  CHECK(shmem_uint_atomic_fetch_or(word, 9, right) == 2);
  CHECK(shmem_uint_atomic_fetch_xor(word, 1, right) == 11);
  shmem_uint_atomic_or(word, 0x30, right);
  shmem_fence();
  shmem_uint_atomic_and(word, 0x1f, right);
  shmem_fence();
  shmem_uint_atomic_xor(word, 0x12, right);
  shmem_fence();
  unsigned old = 0;
  shmem_uint_atomic_fetch_inc_nbi(&old, word, right);
  shmem_barrier_all();
  CHECK(old == 8);
  CHECK(words.content() == std::vector<unsigned>{0, 9, 0});

  static double real = 1.5;
  CHECK(shmem_double_atomic_swap(&real, -2.25, right) == 1.5);
  CHECK(shmem_double_atomic_fetch(&real, right) == -2.25);
}

/// Returns the sum of the tickets that it has drawn at PE 0.
long draw_tickets(shmem_ctx_t ctx, long* counters, int count) {
  long sum = 0;
  for (int i = 0; i < count; ++i) {
    sum += shmem_ctx_long_atomic_fetch_inc(ctx, &counters[0], 0);
    shmem_ctx_long_atomic_add(ctx, &counters[1], 3, 0);
  }
  return sum;
}

void check_tickets(const symmetric<long>& counters, long own_sum, long count) {
  shmem_long_atomic_add(&counters[2], own_sum, 0);
  shmem_barrier_all();
  if (me == 0) CHECK(counters.content() == std::vector{count, 3 * count, count * (count - 1) / 2});
}

TEST_CASE("atomics of all PEs on one word lose nothing, whichever way they come", "[accesses]") {
  const symmetric<long> counters(3);
  check_tickets(counters, draw_tickets(SHMEM_CTX_DEFAULT, counters.data(), 1000), 1000L * pes);
}

TEST_CASE("threads draw tickets on contexts of their own", "[.threads]") {
  const symmetric<long> counters(3);
  std::atomic<long> sum = 0;
  std::vector<std::jthread> threads(20); // That is more than have counters of their own.
  for (std::jthread& each : threads) {
    each = std::jthread([&] {
      shmem_ctx_t own = SHMEM_CTX_INVALID;
      shmem_ctx_create(SHMEM_CTX_PRIVATE, &own);
      sum += draw_tickets(own, counters.data(), 100);
      shmem_ctx_destroy(own);
    });
  }
  threads.clear();
  check_tickets(counters, sum, 2000L * pes);
}

} // namespace
} // namespace herald::test
