// Whole jobs over libfabric's providers in software.

#include "tests/hosts/hosts.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

std::string over_tcp_provider(const std::string& script) {
  const finished job = shell("export HERALD_TRANSPORTS=ofi HERALD_OFI_PROVIDER=tcp\n" + script);
  return job.out + job.error;
}

TEST_CASE("libfabric is loaded only for those who need it", "[ofi_jobs]") {
  const std::string loaded =
      "mpiexec -n 2 traveller all 'grep -c libfabric /proc/$PPID/maps; true'";
  CHECK_THAT(shell("HERALD_TRANSPORTS=^shm,verbs " + loaded).out,
             Contains("0\n") && Contains("tcp"));
  CHECK(shell("HERALD_TRANSPORTS=tcp,verbs,ofi mpiexec -n 2 traveller all | grep -c tcp").out ==
        "0\n");
  CHECK_THAT(over_tcp_provider("herald info"), Contains("with the provider tcp"));
  CHECK_THAT(over_tcp_provider("HERALD_OFI_PROVIDER=absent traveller all"),
             Contains("the ofi transport cannot be used: libfabric has no provider \"absent\""));
}

TEST_CASE("a job on one host lets a provider listen only on loopback", "[ofi_jobs]") {
  CHECK(over_tcp_provider(
            R"sh(mpiexec -n 2 traveller all 'ss -Hltnp | grep "pid=$PPID," >ports' >/dev/null
    grep -c -v -E ' (127.0.0.1|\[::1\]):' ports; wc -l <ports)sh") == "0\n2\n");
}

TEST_CASE("the manual lists the ofi actor's own metrics, and no other", "[ofi_jobs]") {
  CHECK(over_tcp_provider(R"sh(
    names() { grep -E '[|] (total|level|peak) [|]' "$@" | cut -d '|' -f 2 | grep -oP '\w+' | sort -u; }
    traveller all 'herald stats $PPID --format prometheus >page' >/dev/null
    grep -oP 'herald_actor_\K\w+?(?=(_total)?\{.*actor="ofi")' page | sort |
      comm -23 - <(names $SOURCE/docs/metrics.md) | diff - <(names $SOURCE/docs/libfabric.md) && echo same)sh") ==
        "same\n");
}

TEST_CASE("over libfabric a killed peer fails, and a stopped one is waited for", "[ofi_jobs]") {
  CHECK_THAT(over_tcp_provider(R"sh(
    mpiexec traveller send 'kill -KILL $(cat victim)' : sh -c 'traveller wait & echo $! >victim; wait; exec sleep 100' >out &
    until [ -s out ]; do sleep 0.1; done; cat out; kill $!; wait)sh"),
             Contains("0: rank 1 of the job is out of reach"));
  CHECK(over_tcp_provider("mpiexec -n 2 traveller stall 'sleep 1' | sort") == "0: ofi\n1: ofi\n");
}

TEST_CASE("hosts take libfabric where it reaches, and otherwise tcp", "[ofi_jobs]") {
  if (!has_hosts()) return;
  // libfabric passes over an interface until the kernel has noticed its carrier.
  const std::string hosts = R"sh(wire 10.0.0.1/24 10.0.0.2/24
    dead_end a cut 10.1.0.1/24; dead_end b cut 10.2.0.1/24
    while { ip -n a link; ip -n b link; } | grep -v LOOPBACK | grep state | grep -qv 'state UP'; do sleep 0.05; done
    export HERALD_OFI_PROVIDER=tcp HERALD_TCP_INTERFACES=wire,cut; )sh";
  CHECK(output_of(hosts + "job 2 1 all") == "0: ofi shm\n1: ofi shm\n2: ofi\n");
  CHECK(output_of(hosts + "mpiexec ip netns exec a traveller all : ip netns exec b env "
                          "HERALD_OFI_PROVIDER=udp traveller all | sort") == "0: tcp\n1: tcp\n");
  CHECK_THAT(output_of(hosts + "FI_TCP_IFACE=cut job 1 1 all"),
             Contains("0: tcp\n1: tcp\n") && Contains("falls back on tcp for peer 1 (ofi: "));
}

} // namespace
} // namespace herald::test
