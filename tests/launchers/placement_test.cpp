// Which host and which cores each rank gets.

#include "tests/launchers/launchers.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

/// Two sockets with two level 3 caches each, and eight cores with two threads. As on most real
/// machines, a core's threads are CPUs N and N + 8.
const std::string two_sockets = R"sh(unset ${!SLURM_@}
  export HWLOC_SYNTHETIC='package:2 [numa] l3:2 l2:2 core:1 pu:2(indexes=2*8:1*2)'
  cpus() { mpiexec --dry-run "$@" | sed -nE 's/^rank .*CPUs? (.*)\)$/\1/p; s/.*not bound/-/p' | xargs; }
  hosts() { mpiexec --dry-run "$@" | tail -n +2 | grep -v '^rank \|^If' | paste -sd ';'; }
  )sh";

TEST_CASE("options place ranks on two sockets as their launchers' manuals say", "[placement]") {
  const auto [options, expected] = GENERATE(table<std::string, std::string>({
      {"-n 2", "0-3,8-11 4-7,12-15"},
      {"-n 2 --map-by node", "0-3,8-11 4-7,12-15"},
      {"-n 9", "- - - - - - - - -"},
      {"-n 2 --bind-to none --map-by socket", "- -"},
      {"-n 1 --bind-to core", "0,8"},
      {"-n 3 --bind-to hwthread", "0 8 1"},
      {"-n 3 -bind-to core:2", "0-1,8-9 2-3,10-11 4-5,12-13"},
      {"-n 3 --bind-to socket", "0-3,8-11 4-7,12-15 0-3,8-11"},
      {"-n 2 --bind-to L3cache", "0-1,8-9 2-3,10-11"},
      {"-n 2 --map-by numa", "0-3,8-11 4-7,12-15"},
      {"-n 4 --map-by socket --bind-to core", "0,8 4,12 1,9 5,13"},
      {"-n 4 --map-by socket --bind-to core --rank-by fill", "0,8 1,9 4,12 5,13"},
      {"-n 4 --map-by package --bind-to core", "0,8 1,9 4,12 5,13"},
      {"-n 4 --map-by package --bind-to core --rank-by span", "0,8 4,12 1,9 5,13"},
      {"-n 3 -map-by core:2 -bind-to hwthread", "0 2 4"},
      {"-n 3 --map-by core --bind-to l3cache", "0-1,8-9 0-1,8-9 2-3,10-11"},
      {"-n 1 --map-by socket:PE=1", "0,8"},
      {"-n 3 --map-by socket:PE=2", "0-1,8-9 4-5,12-13 2-3,10-11"},
      {"--map-by slot:PE=4", "0-3,8-11 4-7,12-15"},
      {"-n 2 --map-by node:PE=2 --use-hwthread-cpus", "0,8 1,9"},
      {"-n 2 --cpus-per-proc 3", "0-2,8-10 4-6,12-14"},
      {"--cpus-per-proc 2 --cpu-set 1-6", "1-2,9-10 4-5,12-13 3,6,11,14"},
      {"-n 3 --bind-to package", "0-3,8-11 0-3,8-11 4-7,12-15"},
      {"--map-by ppr:1:socket", "0-3,8-11 4-7,12-15"},
      {"--map-by ppr:2:socket:PE=2", "0-1,8-9 2-3,10-11 4-5,12-13 6-7,14-15"},
      {"-n 3 --npersocket 2 --bind-to core", "0,8 1,9 4,12"},
      {"-n 2 --cpu-set 2,6", "2,6,10,14 2,6,10,14"},
      {"-n 2 --cpu-set 2-3,6 --bind-to core", "2,10 3,11"},
      {"--map-by pe-list=5,0,2:ordered", "5,13 0,8 2,10"},
      {"-n 5 -bind-to user:0+2,4-5,9x2", "0,2 4-5 9 9 -"},
      {"-n 1 --cpu-set 0,1 --bind-to none", "0-1,8-9"},
      {"-n 2 --map-by ppr:1:socket --map-by l3cache", "0-1,8-9 2-3,10-11"},
      {"-n 3 -bind-to rr", "0 1 2"},
      {"-n 2 --mca hwloc_base_binding_policy core", "0,8 1,9"},
      {"-n 2 -H 'localhost binding=user:3,1' --bind-to socket", "3 1"},
      {"--rankfile ranks", "4-6,12-14 2,10 0-3,8-11 - 12"},
      {"-n 2 --map-by rankfile:file=ranks:hwtcpus", "4-5,12 1"},
  }));
  CAPTURE(options);
  const finished plan = shell(two_sockets + R"sh(
    printf '%s\r\n' 'rank 1 = +n0 slot=2' '# first' 'rank 0=localhost slot=1:0-2' \
      'rank 2=localhost slot=0:*' 'rank 3=localhost' 'rank 4=localhost slot=1:0:1' >ranks
    cpus )sh" + options);
  CHECK(plan.out + plan.error == expected + '\n');
}

TEST_CASE("a placement that cannot be had is refused with its cause", "[placement]") {
  const auto [options, cause] = GENERATE(table<std::string, std::string>({
      {"-n 3 --map-by socket:PE=3", "there is room for 2 on 8 cores"},
      {"-n 1 --map-by socket:PE=5", "there is room for 0"},
      {"--map-by ppr:3:socket:PE=2", "there is room for 4"},
      {"-n 5 --map-by ppr:2:socket", "do not fit 1 host with room for 4"},
      {"--map-by socket:PE=2 --bind-to socket", "PE=2 binds to cores"},
      {"-n 9 --bind-to core:no-overload", "2 ranks would overload core 0"},
      {"-n 9 --nooversubscribe", "with room for 8"},
      {"--bind-to l1cache", "this host has no l1cache"},
      {"--map-by socket:4:PE=2:span", "too few of the objects"},
      {"-bind-to rr --cpus-per-proc 2", "PE= cannot go with"},
      {"--bind-to core x : --bind-to socket y", "all programs are placed by one rule"},
      {"--cpu-set 8", "there is no core 8"},
      {"-bind-to user:16", "CPU 16 is not among"},
      {"-bind-to user:3-1", "runs backwards"},
      {"-bind-to gpu", "must be none, hwthread"},
      {"--map-by socket:fast", "must be PE=N"},
      {"--map-by ppr:2", "followed by more"},
      {"--rankfile <(echo rank 1=a slot=0)", "lacks rank 0"},
      {"--rankfile <(echo rank 0=a slot=x)", "line 1: \"x\" is not a number"},
      {"--rankfile <(echo rank 0=localhost slot=2:0)", "there is no socket 2"},
      {"-n 2 --rankfile <(echo rank 0=a slot=0)", "2 ranks are asked for, but 1 are placed"},
      {"-H b --rankfile <(echo rank 0=a slot=0)", "none of the job's hosts"},
      {"-H a,b -N 2 -n 6", "do not fit 2 hosts"},
      {"--hostfile <(echo a) -H b", "b is not in the host file"},
  }));
  CAPTURE(options);
  const finished plan = shell(two_sockets + "mpiexec --dry-run " + options);
  CHECK(plan.status == 2);
  CHECK_THAT(plan.error, Contains(cause));
}

TEST_CASE("options and batch systems deal ranks to hosts", "[placement]") {
  const auto [command, expected] = GENERATE(table<std::string, std::string>({
      {"hosts -f file -n 10", "a: ranks 0-3,8-9;b: ranks 4-7"},
      {"hosts --hostfile file -n 10", "a: ranks 0-5;b: ranks 6-9"},
      {"hosts -hosts a,b -ppn 2 -n 8", "a,b: ranks 0-7 (2 at a time)"},
      {"hosts -f file -rr", "a,b: ranks 0-7 (1 at a time)"},
      {"hosts --hostfile file --host b", "b: ranks 0-3"},
      {"hosts --hostfile file --map-by seq", "a: rank 0;b: rank 1"},
      {"hosts --hostfile file -n 6 --map-by node --rank-by slot", "a,b: ranks 0-5 (3 at a time)"},
      {"hosts --hostfile file -n 6 --rank-by node", "a: ranks 0,2,4-5;b: ranks 1,3"},
      {"hosts -H a,b --map-by ppr:2:socket", "a,b: ranks 0-7 (4 at a time)"},
      {"hosts -H a,b --map-by ppr:2:socket --rank-by span", "a,b: ranks 0-7 (2 at a time)"},
      {"hosts -H a,b --pernode", "a,b: ranks 0-1 (1 at a time)"},
      {"hosts -H 'a max_slots=2,b:0,c:2' -n 7", "a: ranks 0-1;c: ranks 2-6"},
      {"hosts -H localhost,b:2 --nolocal", "b: ranks 0-1"},
      {"hosts -H b x : -H a,c -n 2 y : -host b z", "b: ranks 0,3;a: rank 1;c: rank 2"},
      {"hosts -f file -n 3 x : -H c y : -n 2 z", "a: ranks 0-2,4;c: rank 3;b: rank 5"},
      {"HYDRA_HOST_FILE=file hosts -n 5", "a: ranks 0-3;b: rank 4"},
      {"hosts -hosts a:2,b:2,a -n 8", "a: ranks 0-1,4-6;b: ranks 2-3,7"},
      {"hosts -H localhost,a:0,b --map-by seq:nolocal", "b: rank 0"},
      {"OMPI_MCA_orte_default_hostfile=/dev/null HYDRA_RMK=lsf hosts | cut -d : -f 2",
       " ranks 0-7"},
      {"HYDRA_HOST_FILE=file hosts -H c", "c: rank 0"},
      {"PBS_NODEFILE=nodes hosts", "a: ranks 0-1;b: rank 2"},
      {"LSB_MCPU_HOSTS='a 2 b 1 ' hosts", "a: ranks 0-1;b: rank 2"},
      {"LSB_HOSTS='a a b' hosts", "a: ranks 0-1;b: rank 2"},
      {"LSB_DJOB_HOSTFILE=nodes hosts", "a: ranks 0-1;b: rank 2"},
      {"PE_HOSTFILE=queues hosts", "a: ranks 0-1;b: rank 2"},
      {"PBS_NODEFILE=nodes PE_HOSTFILE=file hosts -rmk sge", "a,b: ranks 0-7 (4 at a time)"},
  }));
  CAPTURE(command);
  const finished plan =
      shell(two_sockets + R"sh(printf 'a:4\nb:4\n' >file; printf 'a\na\nb\n' >nodes
    printf 'a 2 all.q@a UNDEFINED\nb 1 all.q@b UNDEFINED\n' >queues
    )sh" + command);
  CHECK(plan.out + plan.error == expected + '\n');
}

TEST_CASE("Hydra's options give the CPUs that Hydra itself gives", "[placement]") {
  if (!has_hydra()) return;
  const std::string options =
      GENERATE("-bind-to core", "-bind-to socket", "-bind-to hwthread:2", "-bind-to rr",
               "-bind-to l3cache", "-bind-to core -map-by socket", "-bind-to user:1+3,5,0,9+2,4",
               "-bind-to core:2 -map-by numa", "-bind-to hwthread -map-by core");
  CAPTURE(options);
  const finished both = with_hydra(two_sockets + "options='-n 5 " + options + R"sh('
    HYDRA_TOPO_DEBUG=1 mpiexec.hydra $options true | sort | cut -d ' ' -f 4 | xargs
    for list in $(cpus $options); do
      mask=0000000000000000
      for range in ${list//,/ }; do
        for cpu in $(seq ${range%-*} ${range#*-}); do mask=${mask:0:cpu}1${mask:cpu+1}; done
      done
      echo $mask
    done | xargs)sh");
  const std::size_t line = both.out.find('\n') + 1;
  CHECK(line == 5 * std::size_t{17});
  CHECK(both.out.substr(line) == both.out.substr(0, line));
}

/// `start` runs mpiexec. It needs two CPUs, and takes the last two that this process may use.
const std::string real_bindings = R"sh(
  read -r low high <<<"$(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[-2:])')"
  got() { start "$@" sh -c 'echo ${PMI_RANK:-$PMIX_RANK} $(taskset -cp $$ | cut -d : -f 2)' | sort | cut -d ' ' -f 2 | xargs; }
  [ "$(got -n 2 -bind-to user:$high,$low)" = "$high $low" ] && echo listed
  start -n 1 -bind-to user:$low --report-bindings true 2>&1 | grep -c "rank 0 on .*(CPU $low)"
  start -n 2 --map-by socket:PE=999 true 2>&1 | grep -q 'do not fit' && echo refused
  )sh";

bool has_two_cpus() {
  return can("[ $(nproc) -gt 1 ]", "this process has only one CPU.");
}

TEST_CASE("ranks are bound as planned, and within the CPUs that mpiexec has", "[placement]") {
  if (!has_two_cpus()) return;
  CHECK(shell("start() { mpiexec \"$@\"; }" + real_bindings + R"sh(
    start() { taskset -c $high mpiexec "$@"; }
    [ "$(got -n 2 --bind-to socket) $(got --cpu-set 0)" = "$high $high $high" ] && echo within
    start -bind-to user:$low true 2>&1 | grep -c "which are $high")sh")
            .out == "listed\n1\nrefused\nwithin\n1\n");
}

TEST_CASE("ranks are bound as planned under Hydra", "[hydra]") {
  if (!has_two_cpus() || !has_hydra()) return;
  CHECK(with_hydra("set +o pipefail; start() { mpiexec -H 127.0.1.1:2 \"$@\"; }" + real_bindings +
                   R"sh(
    start() { mpiexec "$@"; }
    printf 'rank %s\n' "0=127.0.1.1 slot=0" "1=127.0.1.2 slot=0" >ranks
    [ "$(got -H "127.0.1.1 binding=user:$high")" = $high ] && echo own
    start --rankfile ranks --report-bindings true 2>&1 | sort | cut -d '(' -f 1)sh")
            .out ==
        "listed\n1\nrefused\nown\nmpiexec: rank 0 on 127.0.1.1: core 0 \nmpiexec: rank 1 on "
        "127.0.1.2: core 0 \n");
}

TEST_CASE("ranks are bound as planned under srun", "[slurm]") {
  if (!has_two_cpus() || !has_slurm()) return;
  CHECK(with_slurm("set +o pipefail; start() { mpiexec --launcher srun -H n1:2 \"$@\"; }" +
                   real_bindings)
            .out == "listed\n1\nrefused\n");
}

} // namespace
} // namespace herald::test
