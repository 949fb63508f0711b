// Jobs that are started separately and then meet, and jobs that spawn others.

#include "tests/support/catch.hpp"
#include "tests/support/why.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

/// All that a script prints. `ranks N PART` runs a job.
std::string meeting(const std::string& script,
                    const std::string& setting = "HERALD_PROGRESS=auto") {
  const finished run = shell("export HERALD_TCP_INTERFACES=lo " + setting + R"sh(
    ranks() { mpiexec --bind-to none -n "$1" meeting "${@:2}"; }
    await() { until [ -e "$1" ]; do sleep 0.01; done; }
    )sh" + why_functions + script,
                             60);
  return run.out + run.error;
}

#define EACH_SETTING                                                            \
  GENERATE(as<std::string>{}, "HERALD_PROGRESS=auto", "HERALD_PROGRESS=thread", \
           "HERALD_PROGRESS=manual", "HERALD_TRANSPORTS=tcp")

TEST_CASE("separate jobs meet at a port and become one communicator", "[dynamic]") {
  const std::string setting = EACH_SETTING;
  CHECK(meeting("ranks 2 accept & ranks 3 connect; wait", setting) == "5 together\n");
  CHECK(meeting("meeting accept & meeting connect; wait", setting) == "2 together\n");
}

TEST_CASE("jobs with different budgets and transports get along", "[dynamic]") {
  CHECK(meeting("HERALD_UNEXPECTED_BUDGET=0 ranks 2 accept & HERALD_TRANSPORTS=tcp ranks 2 connect;"
                "wait") == "4 together\n");
}

TEST_CASE("jobs that have never met are brought together by a third", "[dynamic]") {
  const std::string setting = EACH_SETTING;
  CHECK(meeting("ranks 2 hub & ranks 2 near & ranks 2 far; wait", setting) == "6 together\n");
}

TEST_CASE("a port that is bad, closed or unattended fails the call on every rank", "[dynamic]") {
  CHECK(meeting("ranks 2 bad_ports", EACH_SETTING) == "done\n");
}

TEST_CASE("a name is known to other jobs until it is withdrawn or its process ends", "[dynamic]") {
  CHECK(meeting(R"sh(
    meeting look_up $PWD
    meeting publish $PWD first & await published
    ranks 1 look_up $PWD; meeting publish $PWD second
    { kill -KILL $!; wait $!; } 2>/dev/null; rm published
    meeting look_up $PWD
    ranks 1 publish $PWD third & await published
    meeting look_up $PWD
    touch withdraw; await withdrawn; meeting look_up $PWD; touch end; wait)sh",
                "HERALD_PROGRESS=manual") == "unknown\nfirst\ntaken\nunknown\nthird\nunknown\n");
}

TEST_CASE("two processes join over a socket, and leave it as it was", "[dynamic]") {
  CHECK(meeting("meeting join | cat", EACH_SETTING) == "2 together\n");
}

TEST_CASE("the death of a connected job fails receives, wildcards and collectives", "[dynamic]") {
  CHECK(meeting("ranks 3 die 2>/dev/null & meeting survive; wait", EACH_SETTING) == "survived\n");
}

TEST_CASE("a job that finalizes while connected still delivers what it has sent", "[dynamic]") {
  CHECK(meeting("meeting send_and_leave & meeting receive_late; wait", EACH_SETTING) == "262144\n");
}

TEST_CASE("a wait that another job could end is no deadlock", "[dynamic]") {
  const std::string text = meeting(R"sh(
    meeting keep_quiet & quiet=$!
    mpiexec -n 3 meeting listen & why $! 'ranks 1-2  MPI_Recv'; herald stats $! --format json
    echo "sockets: $(cat /proc/$quiet/net/tcp | grep -cf <(ls -l /proc/$quiet/fd | grep -oP 'socket:\[\K\d+' | sed 's/.*/ & /'))"
    kill $! $quiet; wait)sh");
  CHECK_THAT(text, Contains("receive from a rank of another job") && Contains("No fault found") &&
                       !Contains("Deadlock") && Contains("\"job ") && Contains("sockets: 0\n"));
}

TEST_CASE("spawned programs get their arguments, hints and attributes", "[dynamic]") {
  CHECK(meeting(R"sh(
    mkdir bin sub; ln -s $BUILD/tests/meeting bin/other_name
    mpiexec --tag-output -x MPIEXEC_UNIVERSE_SIZE=9 -n 2 meeting spawn_two | sort)sh") ==
        "[1.0] program 0, 2 parents, universe 9, in work, argument of 6\n"
        "[1.1] program 1, 2 parents, universe 9, in sub, argument of 10000\n"
        "[1.2] program 1, 2 parents, universe 9, in sub, argument of 10000\n");
}

TEST_CASE("children's universe has room for them and their parents", "[dynamic]") {
  CHECK_THAT(meeting("ranks 2 run meeting describe x", "MPIEXEC_UNIVERSE_SIZE=2"),
             Contains("2 parents, universe 3,"));
}

TEST_CASE("spawned jobs spawn in turn, together with their parents", "[dynamic]") {
  CHECK(meeting("ranks 1 descend", EACH_SETTING) == "5 together\n");
  CHECK(meeting("ranks 1 descend", "HERALD_TRANSPORTS=shm") == "5 together\n");
}

TEST_CASE("a spawn that cannot be done starts nothing, and says why", "[dynamic]") {
  const auto [command, cause] = GENERATE(table<std::string, std::string>(
      {{"ranks 2 fail_to_spawn absent", "cannot run absent: No such file"},
       {"ranks 1 fail_to_spawn true wdir absent", "cannot enter "},
       {"ranks 1 fail_to_spawn true host 'no;such'", "the host name \"no;such\" may hold only"},
       {"meeting fail_to_spawn true hostfile absent", "cannot read the host file absent"},
       {"meeting fail_to_spawn absent", "cannot run absent: No such file"},
       {"meeting fail_to_spawn true", "exited without calling MPI_Init"}}));
  CHECK_THAT(meeting(command + "; echo status $?"),
             Contains(cause) && Contains("status 0") && !Contains("line "));
}

TEST_CASE("a process with no launcher spawns, and outlasts its children", "[dynamic]") {
  CHECK(meeting("meeting descend", EACH_SETTING) == "5 together\n");
  CHECK_THAT(meeting("meeting run sh -c 'meeting describe x; sleep 0.2; echo last'; echo after"),
             Contains("1 parents") && Catch::EndsWith("last\nafter\n"));
}

TEST_CASE("spawned ranks end the job as the first ones do", "[dynamic]") {
  const auto ending = [](const std::string& command) {
    return meeting("mpiexec " + command + "; echo status $?");
  };
  CHECK_THAT(ending("-n 1 meeting run meeting then 'sleep 0.2; echo late; exit 3'"),
             Contains("late\nstatus 3\n") && Contains("rank 0 of spawned job 1 (process"));
  CHECK_THAT(ending("-n 1 meeting run true"),
             Contains("status 1\n") && Contains("without calling MPI_Init, which its parents"));
  CHECK_THAT(ending("-n 1 meeting run sh -c 'kill -SEGV $$'"), Contains("status 139\n"));
  CHECK_THAT(ending("--timeout 3 -n 1 meeting run meeting hang"),
             Contains("status 124\n") && Contains("MPI_Recv: receive from a rank of another job"));
  CHECK_THAT(meeting(R"sh(
    mpiexec -n 1 meeting run sh -c 'echo $$ >new; mv new pid; exec sleep 100' & await pid
    kill -KILL $!; while grep -qs '^State:.[^Z]' /proc/$(<pid)/status; do sleep 0.01; done; echo gone)sh"),
             Contains("gone"));
}

} // namespace
} // namespace herald::test
