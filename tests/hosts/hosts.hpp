#pragma once

// Two hosts, `a` and `b`, that are network namespaces.

#include "tests/launchers/launchers.hpp"

namespace herald::test {

/// Runs a script in namespaces of its own, so that nothing is left behind and nothing gets out.
/// `wire A B` joins the hosts with those addresses, and `job N M ARGUMENTS` runs N and M ranks.
inline finished on_hosts(const std::string& script) {
  return shell(R"sh(cat >rig <<'RIG'
set -e
mount -t tmpfs none /run
for host in a b; do ip netns add $host; ip -n $host link set lo up; done
wire() {
  ip -n a link add wire type veth peer name wire netns b
  ip -n a address add "$1" dev wire $3; ip -n b address add "$2" dev wire $3
  ip -n a link set wire up; ip -n b link set wire up
}
dead_end() { # HOST NAME ADDRESS
  ip -n "$1" link add "$2" type veth peer name "$2x"
  ip -n "$1" address add "$3" dev "$2"; ip -n "$1" link set "$2" up; ip -n "$1" link set "$2x" up
}
job() { mpiexec -n "$1" ip netns exec a traveller "${@:3}" : -n "$2" ip netns exec b traveller "${@:3}" | sort; }
)sh" + script + "\nRIG\nunshare --net --mount bash rig");
}

inline bool has_hosts() {
  return can("type ip", "not installed: iproute2.") &&
         can("unshare --net --mount sh -c 'mount -t tmpfs none /run && ip netns add a && ip link "
             "add type "
             "veth'",
             "making network namespaces and veth links is not permitted here.");
}

inline std::string output_of(const std::string& script) {
  const finished job = on_hosts(script);
  return job.out + job.error;
}

} // namespace herald::test
