// When and why a job ends: its first failure, signals and the grace period.

#include "tests/launchers/launchers.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

/// `blame ARGUMENT...` prints a job's status, and the rank that mpiexec names.
const std::string blaming = R"sh(ulimit -Sc 0
  blame() { start "$@" 2>error; echo $? $(grep -o '^mpiexec: rank [0-9]*' error | cut -d ' ' -f 3); }
)sh";

/// `signal N` signals the last job in the background, once that many ranks are ready.
const std::string signalling = R"sh(
  signal() { until [ "$(ls | grep -c ready)" = $1 ]; do sleep 0.02; done; rm ready*; kill $!; }
)sh";

TEST_CASE("the rank that failed first is blamed, whatever the others do about it", "[ending]") {
  const std::string transport = GENERATE("shm", "tcp");
  CAPTURE(transport);
  CHECK(alone("export HERALD_TRANSPORTS=" + transport + R"sh(
    start() { mpiexec "$@"; }
    )sh" + blaming +
              R"sh(
    for mode in auto thread manual; do
      export HERALD_PROGRESS=$mode
      for rest in exit abort crash; do
        blame -n 4 ender fail crash $rest; blame -n 2 ender fail abort $rest; blame -n 7 ender fail exit $rest
      done
    done | sort | uniq -c | xargs)sh")
            .out == "9 139 3 9 42 1 9 7 6\n");
}

TEST_CASE("the first failure is blamed though its rank is the last to exit", "[ending]") {
  const std::string start = "start() { mpiexec \"$@\"; }\n" + blaming;
  CHECK(alone(start + R"sh(blame -n 2 ender fail crash exit : \
                           sh -c 'ender fail crash; status=$?; sleep 0.5; exit $status')sh")
            .out == "139 2\n");
  CHECK(alone(start + "blame -n 3 ender fail dump").out == "139 2\n");
}

TEST_CASE("after a signal, each rank has the time that it needs to save", "[ending]") {
  const finished job = alone(signalling + R"sh(
    mpiexec -n 2 ender save 1.2 : sh -c 'ender save 1.2 | cat; echo unreached' & signal 3; wait $!)sh");
  CHECK(job.out == "saved 0\nsaved 1\nsaved 2\n");
  CHECK(job.status == 143);
}

TEST_CASE("ranks that outlast the grace period or a second signal are killed", "[ending]") {
  const std::string job = "-n 2 ender save 100 >out & signal 2; ";
  CHECK(alone(signalling + "mpiexec --grace 0.1 " + job + "wait $!").status == 143);
  CHECK(alone(signalling + "mpiexec --grace 100 " + job +
              "until [ -s out ]; do sleep 0.02; done; kill $!; wait $!")
            .status == 143);
}

TEST_CASE("ranks can save at the timeout too", "[ending]") {
  const finished job = alone(R"sh(
    env --block-signal=TERM mpiexec --timeout 0.1 -n 2 ender save 2.2)sh");
  CHECK(job.out == "saved 0\nsaved 1\n");
  CHECK(job.status == 124);
}

TEST_CASE("a grace period that is no time is refused", "[ending]") {
  const std::string value = GENERATE("-1", "soon", "''", "5s", "nan", "inf", "1e999");
  const finished job = alone("mpiexec --grace " + value + " echo started");
  CHECK(job.status == 2);
  CHECK_THAT(job.error, Contains("must be a number of seconds"));
}

TEST_CASE("a rank goes on working while its launcher is slow to tell a peer's address",
          "[ending]") {
  const std::string transport = GENERATE("shm", "tcp");
  const std::string mode = GENERATE("auto", "thread", "manual");
  CHECK(alone("HERALD_TRANSPORTS=" + transport + " HERALD_PROGRESS=" + mode +
              " mpiexec -n 3 ender stall")
            .out == "got 42\n");
}

/// The script's `start` becomes mpiexec, for two hosts, if it runs in the background.
void check_ending(finished (*run)(const std::string&), const std::string& start) {
  const finished failures = run(start + blaming + R"sh(
    blame -n 4 ender fail crash exit
    blame -n 3 ender fail exit abort
    blame ender fail abort exit
    blame ender : true
    blame sleep 100 : sh -c 'exit 3'
    blame ender : no-such-program; grep -c 'cannot run no-such-program' error)sh");
  CHECK(failures.out == "139 3\n7 2\n42 1\n1 1\n3 1\n127 1\n1\n");

  const finished signals = run(start + signalling + R"sh(
    replace=exec start -n 3 ender save 0.5 & signal 3; wait $!; echo $?
    replace=exec start --grace 0.1 ender save 100 >out & signal 2; wait $!; echo $?)sh");
  CHECK(signals.out == "saved 0\nsaved 1\nsaved 2\n143\n143\n");
}

TEST_CASE("a job that Hydra runs ends as one on this host does", "[hydra_ends]") {
  if (has_hydra()) check_ending(with_hydra, start_with_hydra);
}

TEST_CASE("a job that srun runs ends as one on this host does", "[slurm_ends]") {
  if (has_slurm()) check_ending(with_slurm, start_with_srun);
}

} // namespace
} // namespace herald::test
