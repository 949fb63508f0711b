// What other launchers' options do to a job, on this host and on others.

#include "tests/launchers/launchers.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

/// What holds wherever the job runs. `start` runs mpiexec for two ranks' hosts.
void check_job_options(finished (*run)(const std::string&), const std::string& setup) {
  CHECK(run(setup + R"sh(export KEPT=k OTHER=o
    show='echo ${PMI_RANK:-$PMIX_RANK} $V $KEPT $OTHER'
    start -n 1 -x V=a sh -c "$show" : -x V=b sh -c "$show" : sh -c "$show" | sort
    start -genvlist KEPT -x V=a sh -c "$show" : -envnone -x OTHER sh -c "$show" | sort
    start -genvnone -n 2 member | wc -l
    mkdir tools; printf '#!/bin/sh\necho ours\n' >tools/date; chmod +x tools/date
    start -n 1 -path none:tools -wdir / date)sh")
            .out == "0 a k o\n1 b k o\n2 a k o\n0 a k\n1 a o\n2\nours\n");

  CHECK(run(setup + R"sh(talk() { start -n 2 "$@" sh -c 'echo out; echo error >&2; printf end'; }
    echo stale | tee all >out.1
    talk -outfile-pattern out.%r -errfile-pattern all -prepend-pattern '%r/%g: '; cat out.1; echo; sort all
    talk --output-filename deep/log:nocopy; sort deep/log.1
    talk --output dir=d 2>&1 | grep -c 'out$'; cat d/1/rank.1/stderr
    talk --merge-stderr-to-stdout --tag-output 2>/dev/null | grep -c '\[[01]\] error$'
    start -n 1 --timestamp-output echo x | grep -cE "^\[20[0-9-]{8} [0-9:.]{12}\] x$"
    start -n 1 -outfile-pattern /dev/full echo x 2>&1 | grep -c 'No space left'
    start -n 1 -outfile-pattern all/%r true 2>&1 | grep -c 'cannot write all/0')sh")
            .out ==
        "1/0: out\n1/0: end\n0/0: error\n1/0: error\nend\nerror\nout\n2\nerror\n2\n1\n1\n1\n");

  CHECK(run(setup + R"sh(
    start -n 2 python3 -c 'import subprocess; exit(subprocess.call("member"))' | wc -l
    start -n 1 scenario late_session : sh -c 'until [ -e alone ]; do sleep 0.01; done
      exec scenario late_session')sh")
            .out == "2\n2 together\n2 together\n");
}

TEST_CASE("options mean what they mean under their own launchers", "[options]") {
  check_job_options(alone, "start() { mpiexec \"$@\"; }\n");
}

TEST_CASE("they mean the same in a job that is handed to Hydra", "[options]") {
  if (has_hydra()) check_job_options(with_hydra, start_with_hydra);
}

TEST_CASE("they mean the same in a job that is handed to srun", "[slurm_options]") {
  if (has_slurm()) check_job_options(with_slurm, start_with_srun);
}

TEST_CASE("Slurm's ranks find out which share a host where it does not say", "[slurm_options]") {
  if (!has_slurm()) return;
  CHECK(with_slurm(R"sh(printf '%s\n' n1 n2 n1 >hosts
    SLURM_HOSTFILE=hosts srun --mpi=pmi2 --distribution=arbitrary -n 3 member again | sort)sh")
            .out ==
        "0/3 program 0, 2 here, spread\n1/3 program 0, 1 here, spread\n2/3 program 0, 2 here, "
        "spread\n");
}

TEST_CASE("files of programs are read as people save them", "[options]") {
  CHECK(shell(R"sh(printf '\xef\xbb\xbf# The job.\r\n-genv A "x y"\r\n\r\n' >job
    printf '%s\r\n' "-n 2 -x B=1 sh -c 'echo \$A \$B #' : # Two." '-np 1 \' '  printenv A B' >>job
    mpiexec -l -x B=0 -configfile job | sort; mpiexec -wdir / --app <(echo pwd; echo pwd))sh")
            .out == "[0] x y 1\n[1] x y 1\n[2] 0\n[2] x y\n/\n/\n");
}

TEST_CASE("input goes to the rank that is named, or to none", "[options]") {
  CHECK(shell("for to in 1 none; do echo in | mpiexec -n 3 -l --stdin $to cat; done").out ==
        "[1] in\n");
}

TEST_CASE("options and variables reach the ranks, or are named as ignored", "[options]") {
  const finished job = shell(R"sh(mkdir there
    mpiexec -ppn 1 -l --wd there -iface lo -usize 9 --with-ft ulfm --mca pml ucx \
      --mca mca_base_env_list 'A=1;B=2' sh -c \
      'echo ${PWD##*/} $HERALD_TCP_INTERFACES $MPIEXEC_UNIVERSE_SIZE $HERALD_KEEP_GOING $A$B'
    MPIEXEC_TIMEOUT=0.1 mpiexec -n 1 sleep 50; echo $?
    A=1 HYDRA_ENV=none OMPI_MCA_mca_base_env_list=B=2 mpiexec -n 1 printenv A B)sh");
  CHECK(job.out == "[0] there lo 9 on 12\n124\n2\n");
  CHECK_THAT(job.error, Contains("ignoring --mca pml ucx"));
}

TEST_CASE("what cannot be served is refused with the reason, and starts nothing", "[options]") {
  const auto [options, reason] = GENERATE(table<std::string, std::string>({
      {"--preload-binary echo x", "no files are copied"},
      {"-membind interleave:0 echo x", "numactl"},
      {"--stdin all echo x", "only one rank"},
      {"-n 2 --stdin 2 echo x", "the job has 2"},
      {"--tag-output=yes echo x", "takes no value"},
      {"--output xml echo x", "must be tag, timestamp"},
      {"-configfile <(echo echo) echo x", "none may follow"},
      {"-configfile <(echo -configfile other)", "names another"},
      {"-configfile <(echo; echo echo \\'x)", "line 2: a ' is not closed"},
      {"-configfile /dev/null", "no program is named"},
  }));
  CAPTURE(options);
  const finished job = shell("mpiexec " + options);
  CHECK((job.status == 2 && job.out.empty()));
  CHECK_THAT(job.error, Contains(reason));
}

TEST_CASE("the manual has every option that is served", "[options]") {
  CHECK(shell(R"sh(mpiexec --help | sed '/^Ignored/q' | grep -oE '^  -[^A-Z]*[A-Za-z]' |
    grep -oE '(^| )--?[a-zA-Z][a-z-]+' | sed -E 's/^ *-+//' | sort -u >names; [ $(wc -l <names) -gt 80 ] || echo few
    while read -r name; do
      grep -qE -- "\`--?$name[\` ]" "$SOURCE"/docs/{launching,placement,clusters,moving}.md || echo "$name"
    done <names; echo checked)sh")
            .out == "checked\n");
}

TEST_CASE("a wrapper may close the sockets, but a rank's child is still no rank", "[options]") {
  const finished job =
      shell(R"sh(wrap() { python3 -c 'import subprocess; exit(subprocess.call("member"))'; }
    export -f wrap; mpiexec -n 2 bash -c 'wrap && wrap && member' | wc -l
    mpiexec -n 1 bash -c 'echo cmd=init pmi_version=1 >&$PMI_FD; wrap')sh");
  CHECK(job.out == "6\n");
  CHECK_THAT(job.error, Contains("is a rank's child"));
}

TEST_CASE("a rank that reads the terminal gets an error", "[options]") {
  CHECK_THAT(shell("script -qec \"mpiexec -n 1 cat /dev/tty\" /dev/null </dev/null").out,
             Contains("/dev/tty: No such device") && Contains("exited with status 1"));
}

} // namespace
} // namespace herald::test
