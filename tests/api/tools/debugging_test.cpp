// What Herald tells of a program's mistakes: calls that do not match, stacks, crashes, `--check`,
// and the profile.

#include <csignal>

#include <fmt/core.h>

#include "tests/support/catch.hpp"
#include "tests/support/installed.hpp"
#include "tests/support/shell.hpp"
#include "tests/support/why.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

/// `buggy.cpp:N`, for the line that has the mark.
std::string line_of(const std::string& mark) {
  const finished found = shell(
      fmt::format(R"(grep -nF '// [{}]' "$SOURCE/tests/api/tools/buggy.cpp" | cut -d: -f1)", mark));
  return fmt::format("buggy.cpp:{}", std::stoi(found.out));
}

std::string why_buggy(const std::string& job, const std::string& awaited) {
  return shell(why_functions + fmt::format("mpiexec {} & why $! '{}'; kill $!; wait", job, awaited),
               60)
      .out;
}

TEST_CASE("collectives that do not match fail, and the error gives both calls", "[debugging]") {
  const auto [calls, first, second] = GENERATE(table<std::string, std::string, std::string>(
      {{"allreduce 1 0 sum bcast 1 1 sum", "MPI_Allreduce of 8 bytes",
        "MPI_Bcast of 8 bytes, root 1"},
       {"allreduce 1 0 sum allreduce 1 0 max", "with MPI_SUM", "with MPI_MAX"},
       {"allreduce 65536 0 sum allreduce 4 0 sum", "524288 bytes", "of 32 bytes"},
       {"barrier 0 0 sum alltoall 1 0 sum", "MPI_Barrier", "MPI_Alltoall"},
       {"bcast 1 1 sum bcast 1 0 sum", "root 0", "root 1"}, // No message meets another.
       {"allreduce 1 0 sum nothing 0 0 sum", "MPI_Allreduce", "MPI_Finalize"}}));
  const std::string transports = GENERATE("self,shm,tcp", "self,tcp");
  const finished run = shell(
      fmt::format("HERALD_TRANSPORTS={} mpiexec -n 2 buggy mismatch {}", transports, calls), 30);
  CAPTURE(calls, transports);
  CHECK(run.status != 0);
  CHECK_THAT(run.error, Contains("calls do not match") && Contains(first) && Contains(second));
}

TEST_CASE("sizes may differ where the data is right, and nowhere else", "[debugging]") {
  CHECK(shell("mpiexec -n 2 buggy mismatch bcast 4 0 sum bcast 8 0 sum").status == 0);
  const finished run = shell("mpiexec -n 8 buggy mismatch gather 1 7 sum gather 2 7 sum");
  CHECK(run.status != 0);
  CHECK_THAT(run.error, Contains("MPI_ERR_TRUNCATE"));
}

TEST_CASE("a hang shows its source lines and its collective's arguments", "[debugging]") {
  CHECK_THAT(why_buggy("-n 2 buggy straggle", "Missing"),
             Contains("MPI_Reduce (count 3, 24 B, MPI_MAX, root 0): collective 1") &&
                 Contains("compute_for_ever at " + line_of("compute")) &&
                 Contains("straggle at " + line_of("reduce")) && Contains(": pid "));
}

TEST_CASE("a tool that may not trace gets the stacks from the ranks, or says why not",
          "[debugging]") {
  const std::string script =
      "{} mpiexec -n 2 buggy straggle & why $! Missing >/dev/null; "
      "buggy without_ptrace herald why $!; kill $!; wait";
  CHECK_THAT(shell(why_functions + fmt::format(fmt::runtime(script), "")).out,
             Contains(line_of("compute")));
  CHECK_THAT(shell(why_functions + fmt::format(fmt::runtime(script), "buggy without_ptrace")).out,
             Contains("no stack: it has a debugger, or the system lets nobody trace it") &&
                 Contains("Missing"));
}

TEST_CASE("locks, files and polls are named in a hang", "[debugging]") {
  const std::string transports = GENERATE("self,shm,tcp", "self,tcp");
  const std::string job = fmt::format("-x HERALD_TRANSPORTS={} -n 2 buggy ", transports);
  CHECK_THAT(
      why_buggy(job + "locks", "Deadlock"),
      Contains(R"(rank 0 waits for the exclusive lock of rank 1 on "grid", which rank 1 holds.)") &&
          Contains("0 -> 1 -> 0"));
  CHECK_THAT(why_buggy(job + "file", "Missing"), Contains(R"(on "file field.dat")"));
  CHECK_THAT(why_buggy(job + "probe", "in vain"),
             Contains("Polling in vain: ranks 0-1 call MPI_Iprobe"));
}

TEST_CASE("a stuck job is explained when SIGTERM ends it", "[debugging]") {
  const std::string ranks = GENERATE("", "$(herald stats $! | jq '.ranks[].pid')");
  const finished run = shell(
      why_functions +
      fmt::format(
          "mpiexec -n 2 buggy straggle & why $! 'for [0-9.]* s' >/dev/null; kill $! {}; wait $!",
          ranks));
  CHECK(run.status == 128 + SIGTERM);
  CHECK_THAT(run.error,
             Contains("Missing from a collective: rank 1") && Contains(line_of("compute")));
}

TEST_CASE("a crash prints a backtrace and takes its course, unless the program handles it",
          "[debugging]") {
  const finished crashed = shell("mpiexec -n 2 buggy crash");
  CHECK(crashed.status == 128 + SIGSEGV);
  CHECK_THAT(crashed.error, Contains("rank 1 has crashed with SIGSEGV") &&
                                Contains("crash at " + line_of("crash")));
  const finished handled = shell("mpiexec -n 2 buggy crash handled");
  CHECK(handled.status == 7);
  CHECK_THAT(handled.error, !Contains("backtrace"));
}

TEST_CASE("--check names each mistake with its call site", "[debugging]") {
  const auto [fault, finding, mark] = GENERATE(table<std::string, std::string, std::string>(
      {{"type", "error: type", "send"},
       {"type", "error: type", "recv"},
       {"change", "error: buffer changed", "isend"},
       {"overlap", "error: overlap", "irecv"},
       {"leak", "warning: leak: 1 communicator", "dup"},
       {"leak", "error: leak: 1 request", "lost"}}));
  const finished run = shell("mpiexec --check -n 2 buggy " + fault);
  CHECK(run.status == 1);
  CHECK_THAT(run.error, Contains(finding) && Contains(line_of(mark)));
}

TEST_CASE("--check has nothing to say of a right program", "[debugging]") {
  const finished run =
      shell("mpiexec --check -n 2 buggy none && mpiexec --check -n 2 buggy counts");
  CHECK(run.status == 0);
  CHECK(run.error.empty());
}

TEST_CASE("the report and the trace count each call, and traffic through mappings", "[debugging]") {
  const finished run = shell(R"(mpiexec --report --trace t.json -n 2 buggy counts 2>&1 | tr -s ' '
    jq -c '[.traceEvents[] | select(.name == "MPI_Allreduce")], [.traceEvents[] | select(.cat == "turn")] | length' t.json)");
  CHECK_THAT(run.out, Contains(" 2000 32000 2 ") && Contains(" 1000 8192000 1 ") &&
                          Contains("count_calls at " + line_of("allreduce")) &&
                          Contains(" 7.8 MiB shm") && Catch::EndsWith("\n2000\n0\n"));
  CHECK_THAT(shell("mpiexec --trace-internals true").error, Contains("needs --trace"));
}

TEST_CASE("a Fortran program's own lines are named", "[debugging]") {
  if (!is_installed("gfortran")) return;
  const finished run = shell(R"(
    printf '%s\n' 'use mpi_f08; integer :: n = 1; real :: x; call MPI_Init' \
      'call MPI_Sendrecv(n, 1, MPI_INTEGER, 0, 0, x, 1, MPI_REAL, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)' \
      'call MPI_Finalize; end' >typed.f90
    mpifort -g typed.f90 && mpiexec --check --report -n 1 ./a.out)");
  CHECK_THAT(run.error,
             Contains("error: type") && Contains("MPI_Sendrecv from MAIN__ at typed.f90:2"));
}

} // namespace
} // namespace herald::test
