// `herald check`. What needs RDMA devices is in verbs/jobs_test.cpp.

#include <set>

#include "api/tools/check/report.hpp"
#include "tests/hosts/hosts.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

using Catch::Contains;
using lines = std::vector<std::string>;

/// Hosts n0, n1 and so on, which are all well.
check::results cluster_of(int hosts) {
  check::results found;
  for (int rank = 0; rank < hosts; ++rank) {
    const check::rail_facts rail{"mlx5_0:1", "roce4", "", 4096, 100'000};
    found.hosts.push_back({"n" + std::to_string(rank), rank, ~0ULL, {rail}, {}, {}, {}});
    for (int from = 0; from < rank; ++from)
      found.pairs.push_back({"rail 0", from, rank, "verbs", "", 2e-6, 1e10});
  }
  return found;
}

TEST_CASE("a check marks outliers, which are no faults", "[herald]") {
  check::results found = cluster_of(GENERATE(6, 40));
  CHECK_THAT(check::report(found).text(), !Contains("outlier") && Contains("No fault found."));
  for (check::pair_result& each : found.pairs) {
    if (each.from == 3 || each.to == 3) each.bytes_per_second /= 4;
  }
  found.pairs[0].latency_seconds *= 3;
  const check::report judged(found);
  CHECK(judged.faults().empty());
  CHECK_THAT(judged.text(), Contains("outlier: 25% of the median bandwidth") &&
                                Contains("outlier: 3.0 times the median latency") &&
                                Contains("rail 0: n3 (rank 3) is slow with every host") &&
                                !Contains("n0 (rank 0) is slow"));
  CHECK((judged.text().find("n1 (rank 1) and n2") != std::string::npos) ==
        (found.hosts.size() == 6));
}

TEST_CASE("a check blames a host for its pairs, and otherwise the pair", "[herald]") {
  check::results found = cluster_of(5);
  for (check::pair_result& each : found.pairs) {
    if (each.from == 2 || each.to == 2) each.fault = "dead";
  }
  found.pairs[0].fault = "garbled";
  CHECK(check::report(found).faults() == lines{"rail 0: n2 (rank 2) fails with every host: dead",
                                               "rail 0: n0 (rank 0) and n1 (rank 1): garbled"});
  for (check::pair_result& each : found.pairs) each.fault = "dead";
  CHECK(check::report(found).faults() == lines{"rail 0: no pair works: dead"});
}

TEST_CASE("a check names the hosts that differ from the others", "[herald]") {
  check::results found = cluster_of(5);
  found.hosts[0].rails[0].mtu_bytes = 1024;
  found.hosts[1].rails[0].fabric = "roce1";
  found.hosts[4].rails.clear();
  found.hosts[4].unused_ports = {"mlx5_0:1: its state is down"};
  CHECK(check::report(found).faults() ==
        lines{"n4 (rank 4) has 0 of the 1 rails that others have: mlx5_0:1: its state is down",
              "mlx5_0:1 of n0 (rank 0) has an MTU of 1024, where others have an MTU of 4096",
              "mlx5_0:1 of n1 (rank 1) has a GID or LID for roce1, where others have a GID or LID "
              "for roce4"});
}

TEST_CASE("herald check runs alone and on one host, and refuses bad options", "[herald]") {
  const std::string plain = "HERALD_TRANSPORTS=^verbs ";
  CHECK_THAT(shell(plain + "herald check").out, Contains("Run it under a launcher"));
  const finished job = shell(plain + "mpiexec -n 3 herald check --max-size 100KiB");
  CHECK(job.status == 0);
  CHECK_THAT(job.out, Contains("(rank 1) ") && Contains(" shm ") && !Contains("(rank 2)"));
  CHECK_THAT(shell("herald check --max-size 2GiB").error, Contains("--max-size"));
  CHECK_THAT(shell("herald --help").out, Contains("check"));
}

TEST_CASE("herald check tries every pair of hosts once", "[hosts]") {
  if (!has_hosts()) return;
  const finished job = on_hosts(R"sh(ip netns add c; ip link add switch up type bridge
    number=0
    for host in a b c; do
      ip link add $host-end up master switch type veth peer name wire netns $host
      ip -n $host address add 10.0.0.$((++number))/24 dev wire
      ip -n $host link set wire up; ip -n $host link set lo up
    done
    export HERALD_TRANSPORTS=^verbs; check="herald check --format json --max-size 1MiB"
    mpiexec -n 2 ip netns exec a $check : ip netns exec b $check : ip netns exec c $check)sh");
  INFO(job.error);
  REQUIRE(job.status == 0);
  std::multiset<std::pair<int, int>> met;
  for (const auto found = nlohmann::json::parse(job.out); const auto& each : found["pairs"]) {
    met.emplace(each["from"], each["to"]);
    CHECK(each["transport"] == "tcp");
    CHECK(each["bytes_per_second"] > 0);
  }
  CHECK(met == std::multiset<std::pair<int, int>>{{0, 2}, {0, 3}, {2, 3}});
}

} // namespace
} // namespace herald::test
