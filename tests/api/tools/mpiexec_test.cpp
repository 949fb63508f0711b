#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

TEST_CASE("the first real failure gives the status, and is named", "[mpiexec]") {
  const auto [command, status, words] = GENERATE(table<std::string, int, std::string>({
      {"-n 4 scenario abort", 42, "rank 1 aborted the job with status 42"},
      {"-n 4 scenario abort256", 1, "rank 1 aborted"},
      {"-n 4 scenario crash", 139, "was killed by SIGSEGV"},
      {"-n 4 scenario exit", 7, "exited with status 7"},
      {"-n 4 scenario unfinalized", 1, "exited without calling MPI_Finalize"},
      {"-n 4 scenario bad_rank", 6, "rank 1: MPI_Send: dest is 99"},
      {"-n 4 scenario raise256", 1, "raised by the program (error code 16384)"},
      {"-n 4 scenario between_sessions", 6, "exited with status 6"},
      {"-n 1 scenario early", 16, "MPI_Barrier: called before MPI_Init"},
      {"scenario : true", 1, "rank 1 exited without calling MPI_Init"},
      {"sleep 100 : sh -c 'exit 3'", 3, "rank 1 (process"},
      {"--timeout 0.2 -n 2 sh -c 'trap \"\" TERM; sleep 100'", 124, "timeout"},
      {"-n 2 no-such-program", 127, "cannot run no-such-program"},
      {"-wdir /no/such true", 1, "cannot enter /no/such"},
      {"-n 0 true", 2, "-n is \"0\", but must be a number from 1"},
      {"-n 99999999999 true", 2, "from 1 to 4096"},
      {"--frobnicate true", 2, "--frobnicate is not an option"},
      {"true :", 2, "no program is named"},
      {"-n 1 bash -c 'echo nonsense >&$PMI_FD; sleep 100'", 1, "broke the PMI protocol"},
      {"-n 2 -x HERALD_TRANSPORTS=^shm,tcp scenario", 16, "shm: left out by HERALD_TRANSPORTS"},
      {"-n 1 echo hello >/dev/full", 1, "No space left"},
  }));
  CAPTURE(command);
  const finished job = shell("ulimit -c 0; mpiexec " + command);
  CHECK(job.status == status);
  CHECK_THAT(job.error, Contains(words));
}

TEST_CASE("output written before an abort or after another rank's exit is kept", "[mpiexec]") {
  CHECK(shell("mpiexec -n 2 scenario abort").out == "last words\n");
  const finished late = shell("mpiexec -n 2 scenario late");
  CHECK(late.out == "results\n");
  CHECK(late.status == 5);
}

TEST_CASE("an abort ends the job though nobody reads the rank's output", "[mpiexec]") {
  CHECK(shell("mkfifo pipe; mpiexec -n 2 sh -c 'exec scenario abort 1<>pipe'").status == 42);
}

TEST_CASE("each program gets its own ranks, variables and folder", "[mpiexec]") {
  CHECK(shell(R"sh(mkdir there; show='echo $PMI_RANK/$PMI_SIZE $A $B ${PWD##*/}'
    mpirun -x A=all -np 2 -env B 'x y' sh -c "$show" : -wdir there sh -c "$show" | sort)sh")
            .out == "0/3 all x y work\n1/3 all x y work\n2/3 all there\n");
}

TEST_CASE("standard input reaches rank 0 byte for byte, and no other rank", "[mpiexec]") {
  CHECK(shell("head -c 9000000 /dev/urandom >in; cat in | mpiexec -n 3 cat | cmp - in").status ==
        0);
}

TEST_CASE("rank 0 can prompt at a terminal, and read the answer", "[mpiexec]") {
  const finished job = shell(R"sh(: >screen
    { until grep -q 'Name?' screen; do sleep 0.05; done; echo Ada; until grep -q Hello screen; do sleep 0.05; done; } |
    script -qefc "mpiexec sh -c 'printf Name\"?\"; read n; echo Hel\"\"lo \$n' : true" screen)sh");
  CHECK_THAT(job.out, Contains("Hello Ada"));
}

TEST_CASE("lines stay whole, however they are written", "[mpiexec]") {
  CHECK(shell(R"sh(mpiexec --tag-output -n 3 sh -c '
      printf a; sleep 0.15; printf $PMI_RANK; sleep 0.05; echo z; for i in $(seq 300); do printf b; echo $PMI_RANK >&1; done
      printf end' | sort | uniq -c | tr -s ' \n' ' ')sh")
            .out ==
        " 1 [0] a0z 300 [0] b0 1 [0] end 1 [1] a1z 300 [1] b1 1 [1] end 1 [2] a2z 300 [2] b2 1 [2] "
        "end ");
}

TEST_CASE("a reader that goes away ends ranks that keep writing", "[mpiexec]") {
  CHECK(shell("mpiexec -n 2 yes | head -1; echo ${PIPESTATUS[0]}").out == "y\n141\n");
}

TEST_CASE("signals reach the ranks", "[mpiexec]") {
  const finished job = shell(R"sh(
    mpiexec -n 2 bash -c 'trap "touch usr\$PMI_RANK" USR1; trap "echo bye; exit" TERM; touch up$PMI_RANK
                          while :; do sleep 0.02; done' &
    await() { until [ -e ${1}0 -a -e ${1}1 ]; do sleep 0.02; done; }
    await up; kill -USR1 $!; await usr; kill -TERM $!; wait $!)sh");
  CHECK(job.out == "bye\nbye\n");
  CHECK(job.status == 143);
}

TEST_CASE("a launcher that is killed leaves no rank, no child of one, and no file", "[mpiexec]") {
  const finished job =
      shell(R"sh(mkdir tmp; export TMPDIR=$PWD/tmp; : >pids; before=$(ls -A /dev/shm)
    mpiexec -n 3 sh -c 'scenario; sleep 1000 & echo $$ $! >>pids; wait' &
    until [ "$(wc -l <pids)" = 3 ]; do sleep 0.02; done
    kill -KILL $!
    for pid in $(cat pids); do while grep -qs '^State:.[^Z]' /proc/$pid/status; do sleep 0.02; done; done
    [ "$before" = "$(ls -A /dev/shm)" ] && ls -A tmp && echo clean)sh");
  CHECK(job.out == "clean\n");
}

TEST_CASE("ranks get cores of their own when they fit, and share all when they do not",
          "[mpiexec]") {
  const finished job = shell(R"sh(mask='grep Cpus_allowed: /proc/self/status'
    cores=$(mpiexec echo | wc -l)
    [ "$(mpiexec $mask | sort -u | wc -l)" = "$cores" ] && echo apart
    [ "$(mpiexec -n $((cores + 1)) $mask | sort -u)" = "$($mask)" ] && echo together
    [ "$(mpiexec --bind-to none $mask | sort -u)" = "$($mask)" ] && echo unbound)sh");
  CHECK(job.out == "apart\ntogether\nunbound\n");
}

TEST_CASE("under a launcher that Herald cannot talk to, a program stops and explains",
          "[mpiexec]") {
  CHECK_THAT(shell("OMPI_COMM_WORLD_SIZE=4 scenario").error, Contains("cannot talk to"));
}

TEST_CASE("a job runs with a read-only /dev/shm", "[read_only_shm]") {
  if (shell("unshare -rm mount -t tmpfs -o ro none /dev/shm").status != 0) {
    WARN("SKIPPED: this system does not allow a private mount namespace.");
    return;
  }
  CHECK_THAT(shell(R"sh(unshare -rm sh -ec 'mount -t tmpfs -o ro none /dev/shm
    TMPDIR=/dev/shm mpiexec -n 4 heat')sh")
                 .out,
             Contains(": correct"));
}

} // namespace
} // namespace herald::test
