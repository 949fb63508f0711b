// mpiexec hands jobs for several hosts to srun or Hydra.

#include "tests/launchers/launchers.hpp"
#include "tests/support/why.hpp"

namespace herald::test {
namespace {

using Catch::Contains;
using Catch::StartsWith;

/// Runs `script` with stand-ins for both launchers, and nothing else on the path. They print their
/// name and arguments, with a host file's lines in place of its name, and without the library path.
finished with_stand_ins(const std::string& script) {
  return shell(R"sh(unset ${!SLURM_@}; mkdir bin
    cat >bin/srun <<'END'
#!/bin/bash
printf %s "${0##*/}"
for word; do
  [[ $word =~ ^(.*)(/dev/fd/.*) ]] && word=${BASH_REMATCH[1]}{$(<"${BASH_REMATCH[2]}")}
  [[ $word != -env=LD_LIBRARY_PATH=* ]] || continue
  [[ $word -ef $SELF ]] && word=SELF
  printf ' %s' "${word//$'\n'/ }"
done
END
    chmod +x bin/srun; cp bin/srun bin/mpiexec.hydra
    export SELF=$BUILD/bin/mpiexec; ln -s "$SELF" $(type -P rm ln) bin; PATH=$PWD/bin
    )sh" + script);
}

TEST_CASE("Hydra is given the map and the options", "[arguments]") {
  CHECK(with_stand_ins("mpiexec --hosts a:2,b --tag-output -x A=1 -n 2 x -y + : -wdir d z").out ==
        "mpiexec.hydra -f {a:2 b:1} -prepend-pattern [%r]  -n 3 SELF --rank-of-hydra "
        "--output=tag -n=2 -env=A=1 -- x -y ++ +: -n=1 -wdir=d -env=A=1 -- z");
  CHECK_THAT(with_stand_ins("mpiexec --hosts a:4,b:4 --map-by node -n 7 x").out,
             StartsWith("mpiexec.hydra -f {a:1 b:1} -n 7 "));
  CHECK_THAT(
      with_stand_ins("mpiexec --hosts a:2,b:4 --map-by node x").out,
      StartsWith("mpiexec.hydra -f {a:2 b:4} -rankmap (vector,(0,2,1),(0,1,1),(1,1,3)) -n 6 "));
  CHECK_THAT(with_stand_ins("mpiexec -hosts me@a,b -ppn 2 -n 7 -launcher rsh -localhost c x").out,
             StartsWith("mpiexec.hydra -f {a:2 user=me b:2} -launcher rsh -localhost c -n 7 "));
}

TEST_CASE("in an allocation, srun is given its nodes and the options", "[arguments]") {
  const std::string allocation =
      "export SLURM_JOB_ID=1 SLURM_JOB_NODELIST='n[08-10]' SLURM_TASKS_PER_NODE='2(x2),1'; ";
  const std::string always = "--export=ALL --input=0 --kill-on-bad-exit=1 --quit-on-interrupt ";
  CHECK(with_stand_ins(allocation + "mpiexec x").out ==
        "srun --mpi=pmi2 --ntasks=5 --distribution=arbitrary --nodelist={n08*2 n09*2 n10*1} " +
            always + "SELF --rank-of-srun -n=5 -- x");
  CHECK(with_stand_ins(allocation + "SLURM_MPI_TYPE=pmix mpiexec --hosts n09,n08 --map-by node "
                                    "--bind-to none --tag-output -n 3 x")
            .out ==
        "srun --mpi=pmix --ntasks=3 --distribution=arbitrary --nodelist={n09*1 n08*1 n09*1} " +
            always +
            "--overcommit --cpu-bind=none --label SELF --rank-of-srun --map-by=node --bind-to=none "
            "--output=tag -n=3 -- x");
}

TEST_CASE("a job for this host alone, or a dry run, is not handed on", "[arguments]") {
  CHECK(with_stand_ins("mpiexec --hosts localhost,$HOSTNAME:2 /bin/echo hi").out == "hi\nhi\nhi\n");
  CHECK(with_stand_ins("SLURM_JOB_ID=1 SLURM_JOB_NODELIST=n1 mpiexec -n 1 /bin/echo hi").out ==
        "hi\n");
  CHECK(with_stand_ins("mpiexec --hosts a,b --dry-run /bin/echo hi").out ==
        "2 ranks on 2 hosts, by slot\na,b: ranks 0-1 (1 at a time)\n");
}

TEST_CASE("with no launcher but links to itself, mpiexec says what to install", "[arguments]") {
  CHECK_THAT(with_stand_ins("rm bin/mpiexec.hydra; mpiexec --hosts a,b x").out, StartsWith("srun"));
  const finished job =
      with_stand_ins("rm bin/srun; ln -sf $SELF bin/mpiexec.hydra; mpiexec --hosts a,b x");
  CHECK(job.status == 127);
  CHECK_THAT(job.error, Contains("slurm-client") && Contains("package mpich"));
  CHECK(with_stand_ins("rm bin/srun; mpiexec --launcher srun --hosts a,b x").status == 127);
}

TEST_CASE("a job ends if its launcher waits for a host that ssh has not reached", "[arguments]") {
  const finished job = with_stand_ins(R"sh(
    printf '#!/bin/sh\necho "ssh: connect to host b port 22: No route to host" >&2; exec /bin/sleep 50' >bin/mpiexec.hydra
    mpiexec --hosts a,b x)sh");
  CHECK(job.status == 1);
  CHECK_THAT(job.error, Contains("No route") && Contains("ssh cannot log in"));
}

TEST_CASE("a bad request for hosts starts nothing", "[arguments]") {
  const auto [options, words] = GENERATE(table<std::string, std::string>({
      {"--hosts a,-oProxyCommand", "starts with a dash"},
      {"--hosts a --hosts b", "names hosts again"},
      {"--hosts a,b --map-by rack", "must be slot, node, hwthread"},
      {"--hosts a,b --stdin 1", "Hydra gives standard input only to rank 0"},
      {"--hosts me@a,b --launcher srun", "srun starts all ranks as you"},
      {"--hosts a:0", "no host has a slot"},
      {"--hosts localhost -n 5000", "at most 4096"},
      {"--hosts 'n[1-1000]:1000000'", "at most 10000000 ranks"},
      {"--hostfile missing", "cannot read the host file missing"},
      {"--hostfile .", "Is a directory"},
      {"--hostfile /dev/zero", "is over 64 MiB"},
      {"--hostfile /dev/null", "names no host"},
  }));
  const finished job = with_stand_ins("mpiexec " + options + " x");
  CHECK(job.status == 2);
  CHECK(job.out.empty());
  CHECK_THAT(job.error, Contains(words));
}

/// What holds under each launcher. The script's `start` runs mpiexec, and `$a`, `$b` and `$c` are
/// hosts whose names end in 1, 2 and 3. A rank finds its own host's name in `variable`.
void check_hand_off(finished (*run)(const std::string&), const std::string& setup,
                    const std::string& variable) {
  const finished jobs = run(setup + "\nexport where=" + variable + R"sh(
    hosts() { start "$@" bash -c 'echo $PMI_RANK ${!where: -1}' | sort | cut -d ' ' -f 2 | xargs; }
    hosts --hosts $c:2,$a,$b:3
    hosts --hosts $b:2,$a:2 --map-by node -n 3
    hosts --hosts $c,$a:3,$b:2 --map-by node
    hosts --hosts $b,$a -n 5
    show='echo "$(member) $A ${PWD##*/} $(printf "<%s>" "$@")"'; mkdir there
    start --hosts $a,$b:2 -x 'A=x, y' -n 2 sh -c "$show" - '' + '$A %t' : -wdir there sh -c "$show" |
      sort
    echo input | start --hosts $a,$b sh -c '[ $PMI_RANK = 1 ] || cat'
    start --hosts $a,$b --timeout 0.3 sleep 50 >&2; echo "timeout: $?"
    start --hosts $a,$b --timeout 50 sh -c 'exit 3' >&2; echo "in time: $?"
    start --hosts $a,$b member : no-such-program >&2 || echo failed)sh");
  CHECK(jobs.out ==
        "3 3 1 2 2 2\n2 1 2\n3 1 2 1 2 1\n2 2 2 1 1\n"
        "0/3 program 0, 1 here, spread x, y work <><+><$A %t>\n"
        "1/3 program 0, 2 here, spread x, y work <><+><$A %t>\n"
        "2/3 program 1, 2 here, spread x, y there <>\n"
        "input\ntimeout: 124\nin time: 3\nfailed\n");
  CHECK_THAT(jobs.error, Contains("cannot run no-such-program"));

  const finished watched = run(setup + R"sh(
    start --hosts $a,$b --timeout 4 stuck ring; echo "timeout: $?"
    start --hosts $a,$b --report --trace trace.json --trace-internals stuck talk
    grep -c '"ph":"f"' trace.json
    ls -A | grep -c records)sh");
  CHECK_THAT(watched.out, Catch::EndsWith("timeout: 124\n302\n0\n"));
  CHECK_THAT(watched.error, Contains("Deadlock: ranks 0-1") && Contains("301  28.6 MiB"));
  CHECK_THAT(watched.error, Contains(": pid ") && Contains("    MPI_Recv\n"));
  CHECK(watched.error.find("Deadlock") == watched.error.rfind("Deadlock"));

  // At a scheduler's time limit, the ranks and their supervisors may get the signal too.
  for (const char* others : {"", "$(cat pids0 pids1)"}) {
    CHECK_THAT(run(why_functions + setup + R"sh(
      start --hosts $a,$b sh -c 'echo $PPID $$ >pids$PMI_RANK; exec stuck ring' & job=$!
      until [ -s pids0 ] && [ -s pids1 ]; do sleep 0.1; done
      why $(cut -d ' ' -f 2 pids0) 'for [0-9.]* s' >/dev/null
      kill $(</proc/$job/task/$job/children) )sh" +
                   others + "; wait $job")
                   .error,
               Contains("Deadlock: ranks 0-1"));
  }

  CHECK_THAT(run(setup + "\nstart --hosts $a,$b meeting fail_to_spawn absent").out,
             Contains("cannot run absent"));
  CHECK_THAT(run(setup + "\nstart --hosts $a,$b meeting run meeting describe x").out,
             Contains("2 parents"));

  // The launcher cannot see this rank end, but its peer does. Slurm may queue a job for seconds
  // behind the one before, so each short limit has a fresh start.
  CHECK_THAT(
      run(setup + "\nstart --hosts $a,$b --timeout 3 sh -c 'stuck first_exits; sleep 50'").error,
      Contains("rank 1: MPI_Recv: rank 0 of the job is out of reach"));
  CHECK_THAT(
      run(setup + "\nstart --hosts $a,$b --timeout 3 sh -c 'stuck first_exits_unmissed; sleep 50'")
          .error,
      Contains("rank 0  exited"));
  CHECK(run(setup + "\nstart --hosts $a,$b --timeout 0.1 sleep 0.5").status == 0); // Just late.
}

TEST_CASE("Hydra runs a job by our map and options", "[hydra]") {
  if (!has_hydra()) return;
  check_hand_off(with_hydra, R"(start() { mpiexec "$@"; }; a=127.0.1.1 b=127.0.1.2 c=127.0.1.3)",
                 "PMI_HOSTNAME");
  CHECK(with_hydra("mpiexec --hosts 127.0.1.1,127.0.1.2 --tag-output echo hi | sort").out ==
        "[0] hi\n[1] hi\n");
}

TEST_CASE("under Hydra, ranks get the cores that they would on one host", "[hydra]") {
  if (!has_hydra()) return;
  CHECK(with_hydra(R"sh(cores=$(mpiexec echo | wc -l)
    masks() { mpiexec "$@" grep Cpus_allowed: /proc/self/status | sort; }
    for to in core none; do
      [ "$(masks --bind-to $to --hosts 127.0.1.1:$cores)" = "$(masks --bind-to $to)" ] && echo same
    done)sh")
            .out == "same\nsame\n");
}

TEST_CASE("srun runs a job by our map and options", "[slurm]") {
  if (!has_slurm()) return;
  check_hand_off(with_slurm, R"(start() { mpiexec --launcher srun "$@"; }; a=n1 b=n2 c=n3)",
                 "SLURMD_NODENAME");
}

TEST_CASE("ranks talk over tcp under Slurm's two protocols", "[slurm]") {
  if (!has_slurm()) return;
  CHECK(with_slurm(R"sh(export HERALD_TRANSPORTS=tcp
      for protocol in pmi2 pmix; do srun --mpi=$protocol -N 3 -n 4 heat; done | grep -c ': correct')sh")
            .out == "2\n");
}

TEST_CASE("ranks talk over tcp under Hydra", "[hydra]") {
  if (!has_hydra()) return;
  CHECK_THAT(with_hydra("HERALD_TRANSPORTS=tcp mpiexec --hosts 127.0.1.1:2,127.0.1.2 heat").out,
             Contains("3 ranks") && Contains(": correct"));
}

TEST_CASE("ranks talk over tcp under PRRTE", "[prrte]") {
  if (!has_prrte()) return;
  CHECK_THAT(with_prrte("HERALD_TRANSPORTS=tcp prterun -n 3 heat").out,
             Contains("3 ranks") && Contains(": correct"));
}

TEST_CASE("in an allocation, a job runs on its nodes", "[slurm]") {
  if (!has_slurm()) return;
  CHECK(with_slurm(R"sh(salloc -N 2 --ntasks-per-node 2 bash -c '
      mpiexec --tag-output printenv SLURMD_NODENAME | sort
      SLURM_MPI_TYPE=pmix mpiexec -n 9 --map-by node member | sort | tail -2')sh")
            .out ==
        "0: n1\n1: n1\n2: n2\n3: n2\n"
        "7/9 program 0, 4 here, spread\n8/9 program 0, 5 here, spread\n");
}

} // namespace
} // namespace herald::test
