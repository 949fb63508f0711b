// shmem_rows NAME: one row of the OpenSHMEM comparison, which prints a number. It uses only
// OpenSHMEM 1.4, which Open MPI has too, and checks what it moves. compare.py has the rows' units.

#include <shmem.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace {

int me = 0;
int other = 0;

void require(bool holds) {
  if (holds) return;
  std::fputs("shmem_rows: the data is wrong\n", stderr);
  shmem_global_exit(1);
}

long* new_words(std::size_t count) {
  return static_cast<long*>(shmem_calloc(count, sizeof(long)));
}

/// Seconds for each of `rounds` steps, which are numbered from 1 on. A tenth as many come first,
/// and are not timed.
template <class Step>
double seconds_each(long rounds, const Step& step) {
  const long early = rounds / 10;
  for (long i = 1; i <= early; ++i) step(i);
  const auto start = std::chrono::steady_clock::now();
  for (long i = early + 1; i <= early + rounds; ++i) step(i);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return time.count() / static_cast<double>(rounds);
}

/// The same where the other PE only waits in a barrier.
template <class Step>
double seconds_each_at_first(long rounds, const Step& step) {
  const double seconds = me == 0 ? seconds_each(rounds, step) : 1;
  shmem_barrier_all();
  return seconds;
}

/// One way, until the target has seen it.
double put_latency() {
  long* flag = new_words(1);
  return 1e6 / 2 * seconds_each(200'000, [&](long round) {
           if (me == 0) shmem_long_p(flag, round, other);
           shmem_long_wait_until(flag, SHMEM_CMP_EQ, round);
           if (me == 1) shmem_long_p(flag, round, other);
         });
}

double get_latency() {
  long* word = new_words(1);
  *word = 40 + me;
  shmem_barrier_all();
  return 1e6 * seconds_each_at_first(
                   2'000'000, [&](long /*round*/) { require(shmem_long_g(word, other) == 41); });
}

double put_rate() {
  constexpr long window = 64;
  constexpr long rounds = 100'000;
  long* words = new_words(window);
  const double seconds = seconds_each_at_first(rounds, [&](long round) {
    for (long i = 0; i < window; ++i) shmem_putmem_nbi(words + i, &round, sizeof round, other);
    shmem_quiet();
  });
  require(me == 0 || words[window - 1] == rounds + rounds / 10);
  return 1e-6 * window / seconds;
}

double bandwidth() {
  constexpr std::size_t count = (1 << 20) / sizeof(long);
  constexpr long rounds = 3000;
  long* words = new_words(count);
  std::vector<long> own(count, 1);
  const double seconds = seconds_each_at_first(rounds, [&](long round) {
    own.back() = round;
    shmem_long_put(words, own.data(), count, other);
    shmem_quiet();
  });
  require(me == 0 || (words[0] == 1 && words[count - 1] == rounds + rounds / 10));
  return 1e-9 * count * sizeof(long) / seconds;
}

double fetch_add() {
  long* counter = new_words(1);
  return 1e6 * seconds_each_at_first(2'000'000, [&](long round) {
           require(shmem_long_atomic_fetch_add(counter, 1, other) == round - 1);
         });
}

double barrier() {
  return 1e6 * seconds_each(100'000, [](long /*round*/) { shmem_barrier_all(); });
}

/// Two sets of work arrays take turns, as the specification asks.
double reduction() {
  static std::array<std::array<long, SHMEM_REDUCE_SYNC_SIZE>, 2> syncs;
  static std::array<std::array<long, SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1>, 2> work;
  for (auto& each : syncs) each.fill(SHMEM_SYNC_VALUE);
  long* words = new_words(4);
  return 1e6 * seconds_each(100'000, [&](long round) {
           const auto turn = static_cast<std::size_t>(round % 2);
           words[turn] = round;
           shmem_long_sum_to_all(words + 2 + turn, words + turn, 1, 0, 0, 2, work[turn].data(),
                                 syncs[turn].data());
           require(words[2 + turn] == 2 * round);
         });
}

/// Both PEs add to random words of a table of 64 MiB. It is their updates together, in millions.
double random_updates() {
  constexpr std::size_t count = (32 << 20) / sizeof(long);
  constexpr long rounds = 5'000'000;
  long* table = new_words(count);
  long* sums = new_words(1);
  auto number = static_cast<std::uint64_t>(me);
  const double seconds = seconds_each(rounds, [&](long /*round*/) {
    number = number * 6364136223846793005U + 1442695040888963407U;
    shmem_long_atomic_add(table + (number >> 32) % count, 1, static_cast<int>(number >> 63));
  });
  shmem_barrier_all();
  long own = 0;
  for (std::size_t i = 0; i < count; ++i) own += table[i];
  shmem_long_atomic_add(sums, own, 0);
  shmem_barrier_all();
  require(me == 1 || *sums == 2 * (rounds + rounds / 10));
  return 2e-6 / seconds;
}

} // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<double()>> rows{
      {"put_latency", put_latency}, {"get_latency", get_latency},      {"put_rate", put_rate},
      {"put_bandwidth", bandwidth}, {"fetch_add", fetch_add},          {"barrier", barrier},
      {"reduction", reduction},     {"random_updates", random_updates}};
  shmem_init();
  if (argc < 2 || !rows.contains(argv[1]) || shmem_n_pes() != 2) {
    std::fputs("usage: oshrun -n 2 shmem_rows NAME\n", stderr);
    shmem_global_exit(2);
  }
  me = shmem_my_pe();
  other = 1 - me;
  const double figure = rows.at(argv[1])();
  if (me == 0) std::printf("%g\n", figure);
  shmem_finalize();
}
