// Services as processes of their own, seen from outside.

#include "tests/api/tools/watched.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/why.hpp"

namespace herald::test {
namespace {

using Catch::Contains;
using Catch::Matches;

/// `serve COMMAND` starts a service as `$server` at `$address`, with its errors in the file `log`.
std::string with_service(const std::string& script) {
  const finished result = watching(why_functions + std::string(R"sh(
    export SERVICE_KEY=$(herald key)
    serve() {
      : >announced; "$@" >announced 2>>log & server=$!
      eventually test -s announced; address=$(awk '{ print $NF }' announced)
    }
    )sh") + script);
  INFO(result.out << result.error);
  CHECK(result.status == 0);
  return result.out;
}

TEST_CASE("the key-value example keeps its values and watches across a restart", "[services]") {
  CHECK(with_service(R"sh(
    serve key_value serve 127.0.0.1:0 saved
    key_value put $address colour red
    key_value get $address shape 2>&1 || true
    key_value watch $address colour >seen &
    eventually grep -q red seen
    kill $server; wait $server
    key_value put $address shape 'a "round" one' & late=$!
    serve key_value serve $address saved
    wait $late
    eventually awk 'END { exit NR < 2 }' seen
    key_value put $address colour blue
    eventually grep -q blue seen
    key_value get $address shape; cat seen log)sh") ==
        "there is no value for shape\na \"round\" one\nred\nred\nblue\n");
}

TEST_CASE("handlers, counters and actors are shown under a label, in a bounded number of series",
          "[services]") {
  const std::string text = with_service(R"sh(
    HERALD_METRICS_LABEL=store serve key_value serve 127.0.0.1:0 saved
    series() { herald stats $server --format prometheus; }
    visit() { for ((i = 0; i < $1; ++i)); do key_value get $address $i 2>/dev/null || true; done; }
    key_value put $address a b; key_value get $address a
    visit 2; few=$(series | wc -l)
    visit 18; echo "more series: $(($(series | wc -l) - few))"
    series | grep -E '^herald_(handler_(calls|errors|running|latency_seconds_count)|program_misses).*'
    herald top $server | grep -E '^(get|shard_0) ')sh");
  CHECK_THAT(text, Contains("b\nmore series: 0\n"));
  for (const char* line : {R"(herald_handler_calls_total\{.*"store".*handler="get"\} 21)",
                           R"(herald_handler_errors_total\{.*handler="get",code="not_found"\} 20)",
                           R"(herald_handler_latency_seconds_count\{.*handler="put"\} 1)",
                           R"(herald_handler_running\{.*handler="get"\} 0)",
                           R"(herald_program_misses_total\{.*\} 20)", "get .*", "shard_0 .*"})
    CHECK_THAT(text, Matches("[^]*\n" + std::string(line) + "\n[^]*"));
}

TEST_CASE("why names the client and the handler of a stalled service", "[services]") {
  const std::string text = with_service(R"sh(
    HERALD_STALL_TIMEOUT=3600s serve sluggish serve
    sluggish hold $address >/dev/null &
    why $server 'Slow handler'
    sluggish stop $address & stopped=$!
    why $server 'Stalled caller'
    kill -KILL $stopped)sh");
  CHECK_THAT(text,
             Matches(R"([^]*Slow handler: handler "hold".* for client \d.*127\.0\.0\.1[^]*)"));
  CHECK_THAT(text, Matches(R"([^]*Stalled caller: .*client \d.* of replies.*handler "large"[^]*)"));
  CHECK_THAT(text, !Contains("No fault found"));
}

TEST_CASE("a killed service has failed, and has not closed", "[services]") {
  const std::string transports = GENERATE("all", "tcp");
  CHECK_THAT(with_service("export HERALD_TRANSPORTS=" + transports + R"sh(
    serve sluggish serve
    sluggish hold $address >heard & client=$!
    eventually test -s heard; kill -KILL $server; wait $client; cat heard)sh"),
             Contains("held\nfailed: "));
}

TEST_CASE("a service starts with a launcher's variables that are not meant for it", "[services]") {
  const std::string variables = GENERATE(
      "SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_PROCID=1 SLURM_NTASKS=4 "
      "SLURM_STEP_NUM_TASKS=4",
      "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4");
  CHECK(with_service("export " + variables + R"sh(
    serve sluggish serve; service ask $address text 2>/dev/null || true
    sluggish hold $address >heard & eventually test -s heard; cat heard log)sh") == "held\n");
}

TEST_CASE("a service that is out of descriptors says so to newcomers, and logs it once",
          "[services]") {
  const std::string transports = GENERATE("all", "tcp");
  CHECK_THAT(
      with_service("export HERALD_TRANSPORTS=" + transports + R"sh(
    serve prlimit --nofile=64:64 sluggish serve; sluggish crowd $address; cat log)sh"),
      Matches("full: .*Too many open files.*\nserved\nrecovered\nherald: .*Too many open files\n"));
}

TEST_CASE("so does one that is out of address space", "[address_space]") {
  CHECK_THAT(with_service(R"sh(
    serve env MALLOC_ARENA_MAX=1 sluggish serve # Another arena would have 64 MiB in reserve.
    room=$(((16 << 20) + 500000)) # The service keeps 16 MiB free.
    prlimit --pid $server --as=$(($(awk '/VmSize/ { print $2 }' /proc/$server/status) * 1024 + room))
    sluggish crowd $address; cat log)sh"),
             Matches("full: .*Cannot allocate memory.*\nserved\nrecovered\nherald: .*Cannot "
                     "allocate memory\n"));
}

} // namespace
} // namespace herald::test
