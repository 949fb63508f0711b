// Jobs that outlive a rank, with real processes and real deaths.

#include <csignal>

#include "tests/hosts/hosts.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

constexpr const char* tally = " | sort | uniq -c | sed 's/^ *//'";

#define EACH_SETTING                                                            \
  GENERATE(as<std::string>{}, "HERALD_PROGRESS=auto", "HERALD_PROGRESS=thread", \
           "HERALD_PROGRESS=manual", "HERALD_TRANSPORTS=tcp")

finished keep_going(const std::string& setting, const std::string& job) {
  finished result =
      shell("set -o pipefail; " + setting + " mpiexec --keep-going --timeout 20 " + job);
  UNSCOPED_INFO(setting << " " << job << "\n" << result.error);
  return result;
}

TEST_CASE("a receive from a dead rank fails, even where there was no link to it", "[survival]") {
  const finished job =
      keep_going(EACH_SETTING, "-n 12 survivor wait | grep -c 'rank 1 of the job is out of reach'");
  CHECK(job.out == "11\n");
  CHECK(job.status == 0);
  CHECK_THAT(job.error, Catch::Matches("mpiexec: rank 1 .* was killed by SIGKILL.*\n"));
}

TEST_CASE("a child that keeps a dead rank's sockets open does not hide its death", "[survival]") {
  CHECK(keep_going("", "-n 12 survivor wait forked | grep -c 'rank 1 of the job'").out == "11\n");
}

TEST_CASE("by default the first death still ends the job", "[survival]") {
  CHECK(shell("mpiexec -n 12 survivor wait").status == 128 + SIGKILL);
}

TEST_CASE("a job that keeps going fails if nobody survives, or a rank aborts or never joins",
          "[survival]") {
  const finished none_left = keep_going("", "-n 2 mourner '' 0 1");
  CHECK(none_left.status == 128 + SIGKILL);
  CHECK_THAT(none_left.error, Contains("no rank has survived"));
  CHECK(keep_going("", "-n 2 scenario abort").status != 0);
  CHECK(keep_going("", "-n 2 survivor wait : sh -c 'exit 7'").status == 7);
}

TEST_CASE("each survivor is told once of each death, though all its neighbours have died",
          "[survival]") {
  const finished job =
      keep_going(EACH_SETTING, std::string("-n 12 mourner '' 1 2 4 8 10 11") + tally);
  CHECK(job.out == "6 failed: 1 2 4 8 10 11\n");
  CHECK(job.status == 0);
}

TEST_CASE("finalizing succeeds, and still waits for all who are left", "[survival]") {
  const finished job = keep_going(EACH_SETTING, "-n 4 survivor finalize");
  CHECK(job.out == "ok\n");
  CHECK(job.status == 0);
}

TEST_CASE("finalizing waits for all though the world has been revoked", "[survival]") {
  const finished job = shell("mpiexec -n 4 survivor finalize revoked");
  CHECK(job.out + job.error == "ok\n");
}

TEST_CASE("a dead rank's lock is refused by its name, and other locks work", "[survival]") {
  const std::string setting = EACH_SETTING;
  const finished job =
      keep_going(setting, GENERATE("-n 3 survivor lock shared", "-n 3 survivor lock alone"));
  CHECK_THAT(job.out, Catch::Matches("(.*rank 1 has failed, and may have held the lock.*\n){2}"
                                     "ok\n.*rank 1 of the job is out of reach.*\n"));
  CHECK(job.status == 0);
}

TEST_CASE("a dead rank's mutex is refused by its name", "[survival]") {
  CHECK(keep_going(EACH_SETTING, std::string("-n 3 mourner") + tally).out ==
        "2 rank 1 has failed, and may have held the lock\n");
}

TEST_CASE("a message that its sender has half written is never received", "[survival]") {
  const std::string bytes = GENERATE("24", "4000", "4000000");
  const finished job = keep_going("", "-n 2 survivor torn " + bytes);
  CHECK_THAT(job.out, Catch::Matches("ok\n.*rank 1 of the job is out of reach.*\n"));
  CHECK_THAT(job.error, Contains("SIGSEGV"));
}

TEST_CASE("a receive from any source stays pending until a failure is acknowledged", "[survival]") {
  CHECK(keep_going(EACH_SETTING, "-n 3 mender wildcard").out == "ok\n");
}

TEST_CASE("survivors revoke, agree and shrink to the same result while more ranks die",
          "[survival]") {
  const std::string setting = EACH_SETTING;
  const finished job =
      keep_going(setting, "-n 8 mender iterate " + std::to_string(GENERATE(range(0, 3))) + tally);
  CHECK_THAT(job.out, Catch::Matches("4 done after \\d+ repairs, with checksum \\d+\n"));
  CHECK(job.status == 0);
}

TEST_CASE("nobody waits in a collective for a rank that has left to recover", "[survival]") {
  const std::string setting = EACH_SETTING;
  const std::string call = GENERATE("fence", "start", "wait", "gather");
  const finished job = keep_going(setting, "-n 4 recoverer leave " + call);
  CHECK_THAT(job.out, Catch::Matches(".*rank 3 of the job is out of reach.*\n"));
  CHECK(job.status == 0);
}

TEST_CASE("a collective in which a dead rank had done its part succeeds at a late survivor",
          "[survival]") {
  CHECK(keep_going(EACH_SETTING, std::string("-n 4 recoverer late") + tally).out == "3 42\n");
}

TEST_CASE("a spawned process takes a dead one's place, and hears of a revocation", "[survival]") {
  CHECK(keep_going("", std::string("-n 3 mender replace") + tally).out == "3 mended\n");
}

TEST_CASE("a death ends a checkpoint, though another rank never starts it", "[survival]") {
  const finished job = keep_going(EACH_SETTING, "-n 3 mender desert; ls saved/*/manifest");
  CHECK_THAT(job.out, Catch::Matches(".*a checkpoint needs every rank, and rank 1 of the job.*\n"));
}

/// Rank 0 has no link to ranks 5 to 7.
TEST_CASE("every rank hears of all those on a host that has fallen silent", "[survival]") {
  if (!has_hosts()) return;
  CHECK(on_hosts(R"sh(wire 10.0.0.1/24 10.0.0.2/24
    rank=(mourner 'ip -n b link set wire down' 5 6 7)
    HERALD_PEER_TIMEOUT=2s mpiexec --keep-going --timeout 20 -n 5 ip netns exec a "${rank[@]}" : \
      -n 3 ip netns exec b "${rank[@]}" : -n 4 ip netns exec a "${rank[@]}")sh" +
                 std::string(tally))
            .out == "9 failed: 5 6 7\n");
}

TEST_CASE("a job keeps going under the cluster's launcher", "[survival]") {
  const std::string job = std::string("--keep-going -n 6 mourner '' 1") + tally;
  if (has_hydra()) CHECK(with_hydra("mpiexec --hosts a:3,b:3 " + job).out == "5 failed: 1\n");
  if (has_slurm())
    CHECK(with_slurm("mpiexec --launcher srun --hosts n1:3,n2:3 " + job).out == "5 failed: 1\n");
}

TEST_CASE("a job outlives a rank over verbs", "[.verbs_jobs]") {
  CHECK(keep_going("HERALD_TRANSPORTS=verbs", std::string("-n 3 survivor traffic 1") + tally).out ==
        "2 survived\n");
}

} // namespace
} // namespace herald::test
