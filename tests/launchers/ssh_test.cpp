// Jobs on two more hosts, which are network namespaces with a real sshd each.

#include "tests/launchers/launchers.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

bool has_sshd() {
  return can("type ip ssh ssh-keygen /usr/sbin/sshd",
             "not installed: iproute2 or openssh-server.") &&
         can("[ $EUID = 0 ] && unshare -nmpf ip link add wire type veth",
             "an sshd of our own needs root.");
}

/// The hosts are 10.7.0.2 and .3, or fd07::2 and ::3, and call themselves h2 and h3. All ends with
/// the PID namespace.
finished with_hosts(const std::string& script) {
  return shell_in("TMPDIR=$PWD unshare -nmupf --mount-proc", R"sh(unset ${!SLURM_@}; set -e
    mount -t tmpfs none /run; mkdir /run/sshd bin
    printf '%s\n' '127.0.0.1 localhost' '10.7.0.'{'1 h1','2 h2','3 h3'} >hosts
    mount --bind hosts /etc/hosts; hostname h1
    ssh-keygen -q -t ed25519 -N '' -f key
    cp "$(type -P ssh)" real_ssh
    printf '#!/bin/sh\nexec %s -F none -i %s %s "$@"\n' "$PWD/real_ssh" "$PWD/key" \
      '-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error' >bin/ssh
    chmod +x bin/ssh; mount --bind bin/ssh "$(type -P ssh)" # Launchers run it by its whole path.
    ip link set lo up; ip link add lan type bridge; ip link set lan up
    ip address add 10.7.0.1/24 dev lan; ip address add fd07::1/64 dev lan nodad
    for n in 2 3; do
      ip netns add h$n; ip link add to$n type veth peer name wire netns h$n
      ip link set to$n master lan up
      ip netns exec h$n unshare -u sh -ec "hostname h$n; ip link set lo up; ip link set wire up
        ip address add 10.7.0.$n/24 dev wire; ip address add fd07::$n/64 dev wire nodad
        /usr/sbin/sshd -f /dev/null -h $PWD/key -o AuthorizedKeysFile=$PWD/key.pub -o StrictModes=no \
          -o PidFile=none -o SetEnv=HOME=$PWD -o KexAlgorithms=curve25519-sha256"
    done
    until ssh -n h2 true && ssh -n h3 true; do sleep 0.05; done 2>/dev/null
    set +e; exec </dev/null
    where='echo ${PMI_RANK:-$PMIX_RANK} $(hostname) $V'
    )sh" + script);
}

TEST_CASE("Hydra starts ranks through ssh, from host files and allocations", "[ssh]") {
  if (!has_sshd() || !has_hydra()) return;
  const finished jobs = with_hosts(R"sh(PATH=$BUILD/bin:$MPICH_PREFIX/bin:$PATH
    printf '%s\n' 'root@fd07::3 slots = 2' 'h2 user=root ifhn=h2' >file
    V='a b' mpiexec --hostfile file sh -c "$where" | sort
    printf '%s\n' h2 h3 h3 >nodes
    PBS_NODEFILE=nodes mpiexec heat | grep -c ': correct'
    mpiexec -H 'h2 ifhn=h2' printenv HERALD_TCP_INTERFACES

    printf '#!/bin/sh\necho "${0##*/}" >>%s/used; while [ "${1#-}" != "$1" ]; do shift; done\n%s\n' \
      "$PWD" 'exec ssh -n "$@"' >bin/blaunch
    chmod +x bin/blaunch; mkdir bin/any; cp bin/blaunch bin/any/qrsh
    LSF_BINDIR=$PWD/bin LSB_MCPU_HOSTS='h3 1 h2 1' mpiexec sh -c "$where" | sort
    echo 'h3 1 all.q@h3 UNDEFINED' >queues
    SGE_ROOT=$PWD ARC=any PE_HOSTFILE=queues mpiexec sh -c "$where"
    sort -u used)sh");
  CHECK(jobs.out ==
        "0 h3 a b\n1 h3 a b\n2 h2 a b\n1\n10.7.0.2/32\n0 h3\n1 h2\n0 h3\nblaunch\nqrsh\n");
}

TEST_CASE("ranks are spawned on other hosts", "[ssh]") {
  if (!has_sshd() || !has_hydra()) return;
  CHECK(with_hosts(R"sh(PATH=$BUILD/bin:$MPICH_PREFIX/bin:$PATH
    for launcher in '' 'mpiexec -n 2' 'mpiexec -H h2,h3' 'mpiexec.hydra -n 1'; do
      $launcher meeting spawn_on h3,h2 <> <(:)
    done)sh")
            .out == "h3 h2\nh3 h2\nh3 h2\nh3 h2\n");
}

TEST_CASE("PRRTE takes a job, where it is what is installed", "[ssh]") {
  if (!has_sshd() || !has_prrte()) return;
  const finished jobs = with_hosts(R"sh(PATH=$PATH:$OPENMPI_PREFIX/bin
    start() { mpiexec --launcher prrte -H h3,root@h2:2 "$@"; }
    V='a; b' start --map-by node -l sh -c "$where" --mca | sort
    echo in | start --stdin 2 -l cat
    start heat | grep -c ': correct'
    start scenario abort; echo $?
    start --timeout 0.1 sh -c 'trap "echo saved; exit" TERM; sleep 50 & wait'; echo $?)sh");
  CHECK(jobs.out ==
        "[0] 0 h3 a; b\n[1] 1 h2 a; b\n[2] 2 h2 a; b\n[2] in\n1\nlast "
        "words\n42\nsaved\nsaved\nsaved\n124\n");
  CHECK_THAT(jobs.error, !Contains("Forwarding"));
}

} // namespace
} // namespace herald::test
