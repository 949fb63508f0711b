// Whole jobs and tools. Those with the tag [.verbs_jobs] need the guest's Soft-RoCE devices.

#include <nlohmann/json.hpp>

#include "tests/hosts/hosts.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

std::string over_verbs(const std::string& script) {
  const finished job = shell("export HERALD_TRANSPORTS=verbs\n" + script);
  return job.out + job.error;
}

TEST_CASE("with no device, only those who ask for verbs hear of it", "[herald]") {
  if (!can("! ls /sys/class/infiniband/*", "this host has an RDMA device.")) return;
  const finished quiet = shell("HERALD_TRANSPORTS=^shm mpiexec -n 2 traveller all | sort");
  CHECK(quiet.out + quiet.error == "0: tcp\n1: tcp\n");
  for (const std::string wish : {"HERALD_TRANSPORTS=shm,verbs", "HERALD_VERBS_DEVICES=mlx5_0"}) {
    const finished asked = shell(wish + " traveller all");
    CHECK(asked.status != 0);
    CHECK_THAT(asked.error,
               Contains("verbs transport cannot be used: this host has no RDMA device"));
  }
  CHECK_THAT(shell("herald info").out, Contains("this host has no RDMA device"));
  CHECK_THAT(shell("ldd $(command -v traveller)").out, Contains("libherald") && !Contains("verbs"));
}

TEST_CASE("herald info shows each port, what is made of it, and why", "[.verbs_jobs]") {
  const auto ports = nlohmann::json::parse(shell("herald info --format json").out)["verbs_ports"];
  REQUIRE(ports.size() == 3);
  CHECK(ports[0]["rail"] == 0);
  CHECK_THAT(ports[0]["address"], Contains("(10.77.0.1), the first that is RoCE v2"));
  CHECK(ports[0]["limits"]["mtu_bytes"] == 4096);
  const bool is_debian_12 = shell("uname -r").out.starts_with("6.1."); // Soft-RoCE's limit differs.
  CHECK(ports[0]["limits"]["message_bytes"] == (is_debian_12 ? 8U << 20 : 1U << 31));
  CHECK(ports[1]["rail"] == 1);
  CHECK(ports[2]["rail"].is_null());
  CHECK_THAT(shell("HERALD_VERBS_DEVICES=rxe1,rxe2 herald info").out,
             Contains("rxe0:1  not used: HERALD_VERBS_DEVICES leaves it out") &&
                 Contains("rxe1:1  rail 0: HERALD_VERBS_DEVICES names it") &&
                 Contains("rxe2:1  not used: its state is down"));
}

TEST_CASE("the manual lists the verbs actor's own metrics, and no other", "[.verbs_jobs]") {
  CHECK(over_verbs(R"sh(
    names() { grep -E '[|] (total|level|peak) [|]' "$@" | cut -d '|' -f 2 | grep -oP '\w+' | sort -u; }
    traveller all 'herald stats $PPID --format prometheus >page' >/dev/null
    grep -oP 'herald_actor_\K\w+?(?=(_total)?\{.*actor="verbs")' page | sort |
      comm -23 - <(names $SOURCE/docs/metrics.md) | diff - <(names $SOURCE/docs/verbs.md)
    grep -c '^herald_actor_buffer_bytes.* 7340032$' page)sh") == "1\n");
}

TEST_CASE("a device that is asked for and cannot be had stops the start", "[.verbs_jobs]") {
  CHECK_THAT(shell("HERALD_VERBS_DEVICES=mlx5_0 traveller all").error,
             Contains("names mlx5_0, but this host has only rxe0:1, rxe1:1, rxe2:1"));
  CHECK_THAT(shell("HERALD_VERBS_DEVICES=rxe2 traveller all").error,
             Contains("no port can be used") && Contains("rxe2:1: its state is down"));
  CHECK_THAT(over_verbs("HERALD_VERBS_PKEY=0x8002 traveller all"),
             Contains("rxe0:1: it is no full member of HERALD_VERBS_PKEY=0x8002"));
  CHECK(over_verbs("HERALD_VERBS_PKEY=0x7fff mpiexec -n 2 traveller all | sort") ==
        "0: verbs\n1: verbs\n");
}

TEST_CASE("by default a job takes shm within a host, and verbs between hosts", "[.verbs_jobs]") {
  const std::string wire = "wire 10.0.0.1/24 10.0.0.2/24; ";
  CHECK(output_of(wire + "job 2 1 all") == "0: shm verbs\n1: shm verbs\n2: verbs\n");
  CHECK(output_of(wire + "mpiexec -n 2 ip netns exec a matrix_product : ip netns exec b "
                         "matrix_product") == "192 by 192: correct\n");
  CHECK(output_of(wire + "mpiexec ip netns exec a traveller all : ip netns exec b env "
                         "HERALD_TRANSPORTS=^verbs traveller all | sort") == "0: tcp\n1: tcp\n");
}

/// The guest's two rails are separate networks.
TEST_CASE("ranks whose adapters do not reach each other fall back on tcp", "[.verbs_jobs]") {
  const std::string job =
      "HERALD_PEER_TIMEOUT=2s mpiexec env HERALD_VERBS_DEVICES=rxe0 traveller all : "
      "env HERALD_VERBS_DEVICES=rxe1 traveller all | sort";
  const finished by_default = shell("HERALD_TRANSPORTS=^shm " + job);
  CHECK(by_default.out == "0: tcp\n1: tcp\n");
  CHECK_THAT(by_default.error, Contains("warning: rank 0 falls back on tcp for peer 1 (verbs: "));
  // The cause comes from a queue pair that has been destroyed by the time that it is printed.
  CHECK_THAT(
      by_default.error,
      Catch::Matches(R"((.*\(verbs: (its side says: )?its adapter does not answer rxe.:1.*\n)+)"));
  CHECK_THAT(over_verbs(job), Contains("0: rank 1 of the job is out of reach: verbs: ") &&
                                  Contains("1: rank 0 of the job is out of reach: verbs: "));
}

TEST_CASE("jobs on several hosts meet, whether or not their adapters reach", "[.verbs_jobs]") {
  const std::string device = GENERATE("rxe0", "rxe1");
  const finished jobs = on_hosts(R"sh(wire 10.0.0.1/24 10.0.0.2/24
    export HERALD_TRANSPORTS=^shm HERALD_PEER_TIMEOUT=2s
    on_both() { mpiexec ip netns exec a "$@" : ip netns exec b "$@"; }
    HERALD_VERBS_DEVICES=rxe0 on_both meeting accept &
    HERALD_VERBS_DEVICES=)sh" + device +
                                 " on_both meeting connect; wait");
  CHECK(jobs.out == "4 together\n");
  CHECK((jobs.error.find("falls back on tcp") != std::string::npos) == (device == "rxe1"));
}

std::string with_adapter(const std::string& adapter, const std::string& command) {
  return over_verbs("export LD_PRELOAD=$BUILD/tests/libother_adapters.so ADAPTER=" + adapter +
                    "\n" + command);
}

TEST_CASE("messages pass on adapters that act unlike Soft-RoCE", "[.verbs_jobs]") {
  const auto [adapter, tests] = GENERATE(table<std::string, std::string>({
      {"inline", "a small send*"},
      {"late_limit", "*more senders than its buffers*"},
      {"flaky", "[flaky_adapter]"},
      {"lossy", "[lossy]"},
      {"no_windows", "[no_windows]"},
      {"paging", "[paging]"},
      {"hole:rxe0", "[dead_rail]"},
      {"hole:rxe1", "[dead_rail]"},
  }));
  // Their ranks share a thread, so one that stops must not wait for another without end.
  CHECK_THAT(with_adapter(adapter, "HERALD_STOP_TIMEOUT=1s core_tests '" + tests + "'"),
             Contains("imitating " + adapter) && Contains("All tests passed"));
}

TEST_CASE("a dead rail is named, and the other serves", "[.verbs_jobs]") {
  const auto [device, datagrams] =
      GENERATE(table<std::string, std::string>({{"rxe0", "off"}, {"rxe1", "off"}, {"rxe0", "on"}}));
  CHECK_THAT(with_adapter("hole:" + device,
                          "HERALD_VERBS_DATAGRAM=" + datagrams + " mpiexec -n 2 traveller all"),
             Contains("0: verbs") && Contains("1: verbs") && Contains("does not answer " + device));
}

TEST_CASE("herald check tries each rail, and tcp", "[.verbs_jobs]") {
  const finished job = on_hosts(R"sh(wire 10.0.0.1/24 10.0.0.2/24
    check="herald check --format json --max-size 300KiB"
    mpiexec -n 2 ip netns exec a $check : ip netns exec b $check)sh");
  CHECK(job.status == 0);
  const auto found = nlohmann::json::parse(job.out);
  std::string ways;
  for (const auto& each : found["pairs"])
    ways += each["path"].get<std::string>() + " by " + each["transport"].get<std::string>() + ", ";
  CHECK(ways == "default by verbs, rail 0 by verbs, rail 1 by verbs, tcp by tcp, ");
  CHECK(found["faults"].empty());
}

TEST_CASE("herald check names what is wrong with a fabric", "[.verbs_jobs]") {
  const auto [adapter, second_rank, fault] = GENERATE(table<std::string, std::string, std::string>({
      {"hole:rxe1", "", "Fault: rail 1: .*the rail is dead.*does not answer rxe1:1"},
      {"narrow", "", "1024 bytes pass, but not 1537: .* smaller MTU"},
      {"garbling", "", "1024 bytes pass, but not 1537: rank 0 has received wrong data"},
      {"", "env HERALD_VERBS_GID_INDEX=9", "rank 1. cannot use RDMA: .*GID"},
      {"", "setpriv --bounding-set -ipc_lock prlimit --memlock=8388608",
       "rank 1. has a memlock limit of 8.* MiB"},
  }));
  const std::string check = " herald check --max-size 4KiB";
  const std::string said =
      with_adapter(adapter, "export HERALD_TRANSPORTS=^shm HERALD_PEER_TIMEOUT=2s\nmpiexec" +
                                check + " : " + second_rank + check + " | tr '\\n' ' '");
  CHECK_THAT(said.substr(0, said.find('\n')), Catch::Matches(".*" + fault + ".*"));
}

TEST_CASE("a device may have many GIDs, or few queue pairs for its host's ranks", "[.verbs_jobs]") {
  CHECK(with_adapter("many_ports", "mpiexec -n 2 traveller all | sort") == "0: verbs\n1: verbs\n");
  const std::string job = "HERALD_VERBS_RAILS=1 HERALD_TRANSPORTS=^shm mpiexec -n 6 traveller all";
  CHECK(with_adapter("few_pairs", job + " | grep -c '^.: verbs$'") == "6\n");
  CHECK_THAT(with_adapter("few_pairs", "HERALD_VERBS_DATAGRAM=off " + job),
             Contains("no room within this rank's 4 queue pairs") && Contains("5: ") &&
                 Contains(" tcp verbs"));
}

TEST_CASE("a host whose device cannot be used says so once", "[.verbs_jobs]") {
  const finished job =
      shell("HERALD_TRANSPORTS=^shm HERALD_VERBS_PKEY=0x8002 mpiexec -n 3 traveller all | sort");
  CHECK(job.out == "0: tcp\n1: tcp\n2: tcp\n");
  CHECK_THAT(job.error,
             Contains("has an RDMA device, but goes without it") && Contains("no full member"));
  CHECK(std::ranges::count(job.error, '\n') == 1);
}

TEST_CASE("libfabric serves by itself on a device that does not suit verbs", "[.verbs_jobs]") {
  // Soft-RoCE has no completion queue for the 1,024 peers that rxm would expect.
  CHECK_THAT(
      with_adapter("no_srq",
                   "FI_UNIVERSE_SIZE=2 HERALD_TRANSPORTS=^shm mpiexec -n 2 traveller all | sort"),
      Contains("0: ofi\n1: ofi\n") && !Contains("warning"));
}

TEST_CASE("a low memlock limit only costs speed", "[.verbs_jobs]") {
  const std::string limited = "setpriv --bounding-set=-ipc_lock prlimit --memlock=";
  for (const std::string path : {"HERALD_LARGE_PATH=auto ", "HERALD_LARGE_PATH=push "}) {
    CHECK(over_verbs(path + limited + "65536 mpiexec -n 2 traveller all | sort") ==
          "0: verbs\n1: verbs\n");
  }
  for (const std::string bytes : {"65536", "262144"})
    CHECK(over_verbs(limited + bytes + " mpiexec -n 2 matrix_product") == "192 by 192: correct\n");
  CHECK_THAT(over_verbs(limited + "4096 traveller all"), Contains("memlock limit (ulimit -l)"));
  CHECK_THAT(
      over_verbs("HERALD_TRANSPORTS=^shm " + limited + "0 mpiexec -n 2 traveller all | sort"),
      Catch::StartsWith("0: tcp\n1: tcp\n") && Contains("memlock limit"));
}

/// A shell stands around rank 1, so that the launcher does not end the job for its death.
TEST_CASE("a killed peer ends the operations that wait for it", "[.verbs_jobs]") {
  const std::string datagrams = GENERATE("off", "on");
  CHECK_THAT(over_verbs("export HERALD_TCP_IDLE=1ms HERALD_KEEP_GOING=on HERALD_VERBS_DATAGRAM=" +
                        datagrams + R"sh(
    mpiexec traveller wait 'kill -KILL $(cat victim)' : sh -c 'traveller wait & echo $! >victim; wait; exec sleep 100' >out &
    until [ -s out ]; do sleep 0.1; done; cat out; kill $!; wait)sh"),
             Contains("0: rank 1 of the job") && Contains("its process ended"));
}

TEST_CASE("a datagram to a killed peer fails, though no connection was left to tell",
          "[.verbs_jobs]") {
  CHECK_THAT(
      over_verbs(
          R"sh(export HERALD_VERBS_DATAGRAM=on HERALD_VERBS_QUEUE_PAIRS=2 HERALD_TCP_IDLE=1ms HERALD_LARGE_PATH=stream
    mpiexec traveller send 'while ss -Htn | grep -q ESTAB; do sleep 0.1; done; kill -KILL $(cat victim)' : \
      sh -c 'traveller wait & echo $! >victim; wait; exec sleep 100' >out &
    until [ -s out ]; do sleep 0.1; done; cat out; kill $!; wait)sh"),
      Contains("0: rank 1 of the job is out of reach"));
}

TEST_CASE("a rank that is only stopped is waited for, though its buffers run out",
          "[.verbs_jobs]") {
  const std::string datagrams = GENERATE("off", "on HERALD_VERBS_QUEUE_PAIRS=2");
  CHECK(over_verbs("HERALD_PEER_TIMEOUT=2s HERALD_VERBS_DATAGRAM=" + datagrams +
                   " mpiexec -n 2 traveller stall 'sleep 4' | sort") == "0: verbs\n1: verbs\n");
}

} // namespace
} // namespace herald::test
