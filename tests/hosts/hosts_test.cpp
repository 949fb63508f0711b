// Jobs on two hosts that a veth link joins.

#include "tests/hosts/hosts.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/why.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

TEST_CASE("one job uses shared memory within a host and tcp between hosts", "[hosts]") {
  if (!has_hosts()) return;
  const std::string wire =
      GENERATE("wire 10.0.0.1/24 10.0.0.2/24", "wire fd00::1/64 fd00::2/64 nodad");
  CHECK(output_of(wire + "; job 2 1 all") == "0: shm tcp\n1: shm tcp\n2: tcp\n");
  CHECK_THAT(output_of(wire + "; mpiexec -n 2 ip netns exec a heat : -n 2 ip netns exec b heat"),
             Contains(": correct"));
}

TEST_CASE("one region's parts are reached directly and over tcp at once", "[hosts]") {
  if (!has_hosts()) return;
  CHECK(output_of("wire 10.0.0.1/24 10.0.0.2/24; mpiexec -n 2 ip netns exec a matrix_product : "
                  "-n 2 ip netns exec b matrix_product") == "192 by 192: correct\n");
}

TEST_CASE("OpenSHMEM's atomics, waits and locks work within hosts and between them at once",
          "[hosts]") {
  if (!has_hosts()) return;
  CHECK_THAT(
      output_of(
          "wire 10.0.0.1/24 10.0.0.2/24; export SHMEM_SYMMETRIC_SIZE=24M; "
          "oshrun -n 2 ip netns exec a shmem_tests : -n 2 ip netns exec b shmem_tests && echo all"),
      Catch::EndsWith("all\n"));
}

/// No job has a TCP port at first, and the spawned one meets the far one through its parent.
TEST_CASE("jobs on different hosts meet, and open their doors only then", "[hosts]") {
  if (!has_hosts()) return;
  const std::string wire = "wire 10.0.0.1/24 10.0.0.2/24; on() { ip netns exec \"$@\"; }\n";
  CHECK(output_of(wire + "on a mpiexec -n 2 meeting accept & on b meeting connect; wait") ==
        "3 together\n");
  CHECK(output_of(wire +
                  "on a mpiexec -n 2 meeting hub near & on b mpiexec -n 2 meeting far; wait") ==
        "6 together\n");
}

/// Each rank has a process namespace of its own too, and the tool runs in rank 0's. So all that it
/// knows of the others has come over the network. Ranks 2 and 3 share one, as neighbours do.
TEST_CASE("asked at one rank, why covers all hosts, with ranks that are stopped or silent",
          "[hosts]") {
  if (!has_hosts()) return;
  const std::string text = output_of(why_functions + std::string(R"sh(
    wire 10.0.0.1/24 10.0.0.2/24
    hosts=()
    for host in a b b; do
      ip netns exec $host unshare --uts --pid --fork --mount-proc --kill-child \
        sh -c "hostname $host; exec sleep 100" & hosts+=($!)
      until grep -qs sleep /proc/$(xargs </proc/$!/task/$!/children)/comm; do sleep 0.01; done
    done
    at() { echo nsenter --uts --net --pid --mount --wd=$PWD -t $(</proc/${hosts[$1]}/task/${hosts[$1]}/children); }
    rank='stuck ring & echo $! >pid$PMI_RANK; wait; sleep 50'
    mpiexec $(at 0) sh -c "$rank" : $(at 1) sh -c "$rank" : -n 2 $(at 2) sh -c "$rank" & job=$!
    until [ -s pid0 ]; do sleep 0.01; done
    inside=$(at 0)
    why $(<pid0) Deadlock
    $(at 2) sh -c "kill -STOP $(<pid2)"; why $(<pid0) 'rank 2  *stopped'
    $(at 1) sh -c "kill -STOP $(<pid1)"; why $(<pid0) 'no answer'
    $(at 1) sh -c "kill -KILL $(<pid1)"; wait $job || true
    kill -KILL ${hosts[@]})sh"));
  CHECK_THAT(text, Contains("4 ranks on 2 hosts") &&
                       Contains("Deadlock: ranks 0-3 wait for each other") &&
                       Contains("rank 2       stopped by a signal or a debugger; MPI_Recv") &&
                       Contains("; b: pid ") && Contains("    MPI_Recv\n") &&
                       Contains("no answer") && Contains("rank 1 is out of reach") &&
                       Contains("rank 0: MPI_Recv: rank 1 of the job is out of reach"));
}

TEST_CASE("an address that both hosts have, and one that leads nowhere, need no setting",
          "[hosts]") {
  if (!has_hosts()) return;
  CHECK(output_of(R"sh(
    dead_end a docker0 172.17.0.1/16; dead_end b docker0 172.17.0.1/16
    dead_end a lost 10.9.0.1/24; dead_end b lost 10.9.0.2/24
    wire 10.0.0.1/24 10.0.0.2/24
    HERALD_TCP_PORTS=7000-7001 job 2 2 all)sh") ==
        "0: shm tcp\n1: shm tcp\n2: shm tcp\n3: shm tcp\n");
}

TEST_CASE("when no address works, the error lists each one and why", "[hosts]") {
  if (!has_hosts()) return;
  CHECK_THAT(output_of(R"sh(
    dead_end a docker0 172.17.0.1/16; dead_end b docker0 172.17.0.1/16
    dead_end a lost 10.9.0.1/24; dead_end b lost 10.9.0.2/24; dead_end b far 10.8.0.2/24
    HERALD_TCP_PORTS=7000 HERALD_CONNECT_TIMEOUT=1s job 1 1 all | grep ^0)sh"),
             Contains("rank 1 of the job is out of reach: tried ") &&
                 Contains("172.17.0.1:7000 (it has another key)") &&
                 Contains("10.8.0.2:7000 (Network is unreachable)") &&
                 Contains("10.9.0.2:7000 (no answer"));
}

TEST_CASE("settings choose the interfaces and the ports", "[hosts]") {
  if (!has_hosts()) return;
  const std::string set_up = R"sh(
    dead_end a docker0 172.17.0.1/16; wire 10.0.0.1/24 10.0.0.2/24; export HERALD_TCP_PORTS=7000-7001
  )sh";
  for (const char* choice : {"wire", "^docker0", "10.0.0.0/24"}) {
    CHECK(output_of(set_up + "HERALD_TCP_INTERFACES=" + choice +
                    " job 2 1 all 'ss -Hltn' | grep -oE '[0-9.]+:7...'") ==
          "10.0.0.1:7000\n10.0.0.1:7001\n");
  }
  CHECK_THAT(output_of(set_up + "job 3 1 all"),
             Contains("7001 and every port from 7000: Address already in use"));
  CHECK_THAT(output_of(set_up + "HERALD_TCP_INTERFACES=eth9 job 1 1 all"),
             Contains("HERALD_TCP_INTERFACES names no"));
}

TEST_CASE("a job on one host opens no port, or a loopback one if it is forced onto tcp",
          "[hosts]") {
  if (!has_hosts()) return;
  const std::string job =
      R"sh(ip netns exec a mpiexec -n 2 traveller all "ss -Hltn | awk '{print \$4}' | cut -d: -f1" | sort)sh";
  const std::string wire = "wire 10.0.0.1/24 10.0.0.2/24; ";
  CHECK(output_of(wire + job) == "0: shm\n1: shm\n");
  CHECK(output_of(wire + "HERALD_TRANSPORTS=tcp " + job) ==
        "0: tcp\n127.0.0.1\n127.0.0.1\n1: tcp\n");
}

TEST_CASE("a cut link ends the operations on both sides, whether or not data is under way",
          "[hosts]") {
  if (!has_hosts()) return;
  const std::string mode = GENERATE("wait", "send");
  const std::string out =
      output_of("wire 10.0.0.1/24 10.0.0.2/24; HERALD_PEER_TIMEOUT=2s job 1 1 " + mode +
                " 'ip -n b link set wire down'");
  CHECK_THAT(out, Contains("0: rank 1 of the job is out of reach: its host has been silent") &&
                      Contains("1: rank 0 of the job is out of reach"));
}

TEST_CASE("a service outlives a killed client, and answers from both hosts until it drains",
          "[hosts]") {
  if (!has_hosts()) return;
  CHECK(output_of(R"sh(wire 10.0.0.1/24 10.0.0.2/24; export SERVICE_KEY="a secret of 16 bytes"
    ip netns exec b service ask 10.0.0.1:7000 early >early & early=$!
    ip netns exec a service serve 10.0.0.1:7000 >log &
    wait $early; cat early
    SERVICE_KEY="a guess of 16 bytes" ip netns exec b service ask 10.0.0.1:7000 wrong || true
    for host in a b; do
      ip netns exec $host traveller die 10.0.0.1:7000 || true
    done 2>/dev/null
    until [ "$(grep -c 'left: its process ended' log)" = 2 ]; do sleep 0.01; done
    ip netns exec a service ask 10.0.0.1:7000 stop; wait $!)sh") ==
        "ylrae\npots\ncannot connect to 10.0.0.1:7000: tried 10.0.0.1:7000 (it has another key)\n");
}

TEST_CASE("a rank that is only stopped is not taken for dead", "[hosts]") {
  if (!has_hosts()) return;
  CHECK(output_of(R"sh(wire 10.0.0.1/24 10.0.0.2/24
    ip netns exec b sh -c "echo 4096 16384 16384 >/proc/sys/net/ipv4/tcp_rmem"
    mpiexec -env HERALD_PEER_TIMEOUT 2s ip netns exec a traveller stall 'sleep 9' : \
      ip netns exec b traveller stall 'sleep 9' | sort)sh") == "0: tcp\n1: tcp\n");
}

/// By the time of the cut, the kernel's probes have backed off so far that two more take 18 s.
TEST_CASE("a host that falls silent with full buffers is noticed within the timeout", "[hosts]") {
  if (!has_hosts()) return;
  CHECK_THAT(output_of(R"sh(wire 10.0.0.1/24 10.0.0.2/24
    ip netns exec b sh -c "echo 4096 16384 16384 >/proc/sys/net/ipv4/tcp_rmem"
    stall='sleep 7; ip -n b link set wire down; timeout 12 grep -qm1 silent <(tail -f out) || echo late'
    HERALD_PEER_TIMEOUT=2s mpiexec ip netns exec a traveller stall : \
      ip netns exec b traveller stall "bash -c '$stall'" >out
    cat out)sh"),
             Contains("0: rank 1 of the job is out of reach: its host has been silent") &&
                 !Contains("late"));
}

} // namespace
} // namespace herald::test
