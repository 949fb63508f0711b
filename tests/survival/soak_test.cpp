// Many jobs, each with a random death or with too little of something.

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace herald::test {
namespace {

/// Prints only what is wrong.
void soak(int rounds) {
  const finished all = shell("rounds=" + std::to_string(rounds) + R"sh(
    mkdir tmp; export TMPDIR=$PWD/tmp
    settings=(HERALD_PROGRESS={auto,thread,manual} HERALD_TRANSPORTS=tcp)
    files() { find . /dev/shm | sort; }
    before=$(files)
    for ((seed = 0; seed < rounds; seed++)); do
      ranks=$((3 + seed % 5))
      said=$(env ${settings[seed % 4]} mpiexec --keep-going --timeout 30 -n $ranks \
               survivor traffic $seed 2>&1 || echo "status $?")
      [[ $(grep -c '^survived$' <<<$said) == $((ranks - 1)) && $(wc -l <<<$said) == $ranks ]] ||
        echo "seed $seed: $said"
    done
    diff <(echo "$before") <(files))sh",
                             60 + rounds);
  INFO(all.out);
  CHECK(all.out.empty());
  CHECK(all.status == 0);
}

TEST_CASE("a death in traffic leaves no hang, wrong byte, descriptor or file", "[soak]") {
  soak(40);
}

TEST_CASE("the same holds for 500 rounds", "[.long_soak]") {
  soak(500);
}

/// In each job, four ranks die amid different calls. 23 jobs try every kind under every setting.
void soak_collectives(int rounds) {
  const finished all = shell("rounds=" + std::to_string(rounds) + R"sh(
    settings=(HERALD_PROGRESS={auto,thread,manual} HERALD_TRANSPORTS=tcp)
    for ((seed = 0; seed < rounds; seed++)); do
      said=$(env ${settings[seed % 4]} mpiexec --keep-going --timeout 60 -n 7 \
               recoverer soak $seed 2>&1 || echo "status $?")
      [[ $(grep -c '^survived$' <<<$said) == 3 && $(wc -l <<<$said) == 7 ]] ||
        echo "seed $seed: $said"
    done)sh",
                             120 + rounds);
  INFO(all.out);
  CHECK(all.out.empty());
  CHECK(all.status == 0);
}

TEST_CASE("every kind of collective call ends, wherever a death falls", "[soak]") {
  soak_collectives(23);
}

TEST_CASE("they do so for 2,000 deaths", "[.long_soak]") {
  soak_collectives(500);
}

/// Runs a job for each `$limit`, and prints each way in which one has ended.
std::string endings(const std::string& limits, const std::string& job) {
  return shell("for limit in " + limits + "; do (ulimit -c 0; " + job + R"sh() >out 2>&1
      status=$?
      if grep -qE 'SIG(SEGV|ABRT|BUS|ILL)|terminate called' out || ((status >= 124 && status != 127)); then
        echo "at $limit, status $status: $(cat out)"
      elif ((status == 0)); then
        echo success
      elif grep -qiE 'memory|open files|resource|bad_alloc|shared (object|libraries)' out; then
        echo error
      else
        echo "at $limit, no cause: $(cat out)"
      fi
    done | sort -u)sh",
               150)
      .out;
}

constexpr const char* both_ways = "error\nsuccess\n";

TEST_CASE("running out of descriptors gives an error, wherever it happens", "[shortage]") {
  const std::string launch = GENERATE(as<std::string>{}, "", "HERALD_TRANSPORTS=tcp ") +
                             "HERALD_CONNECT_TIMEOUT=200ms mpiexec --timeout 10 -n 3 ";
  CHECK(endings("{4..30} 100", launch + "prlimit --nofile=$limit checkpoint saved 20") ==
        both_ways);
  CHECK(endings("{0..6} 100", launch + "mender descriptors $limit") == both_ways);
}

TEST_CASE("running out of memory gives an error, wherever it happens", "[shortage]") {
  const std::string launch = "mpiexec --timeout 10 -n 3 ";
  CHECK(endings("{20..120..5} 4000", launch + "prlimit --as=${limit}000000 checkpoint saved 20") ==
        both_ways);
  CHECK(endings("0 {1..20}00000 4000000000", launch + "mender memory $limit") == both_ways);
}

} // namespace
} // namespace herald::test
