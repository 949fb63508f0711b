// What ranks print reaches the user at once, and whole.

#include "api/tools/mpiexec/rank_reports.hpp"
#include "tests/launchers/launchers.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

const std::string unflushed = "before MPI_Init\nfrom cout\n";

/// `at_terminal COMMAND` shows the bytes that the command writes to a raw terminal, and types
/// nothing.
const std::string terminal = R"sh(
  mkfifo keys; at_terminal() { SHELL=bash script -qefc "stty raw -echo; $1" /dev/null <>keys; }
)sh";

/// Perl holds its output back unless that goes to a terminal.
const std::string perl_that_dies = R"sh(echo 'print "a line\n"; kill SEGV, $$' >dies.pl; ulimit -c 0
)sh";

TEST_CASE("lines that a rank has printed survive its crash or abort", "[output]") {
  CHECK(alone("ulimit -c 0; mpiexec -n 1 ender print crash").out == unflushed);
  CHECK(alone("ulimit -c 0; mpiexec -n 1 ender print crash | cat").out == unflushed);
  CHECK(alone("mpiexec -n 1 ender print abort").out == unflushed);
}

TEST_CASE("a rank's lines show while it runs", "[output]") {
  CHECK(alone(R"sh(mpiexec -n 2 ender print wait >out &
    until [ "$(wc -l <out)" = 4 ]; do sleep 0.02; done; kill $!; wait; sort -u out)sh")
            .out == unflushed);
}

TEST_CASE("output stays buffered if the program asks for that, or it goes to a file", "[output]") {
  CHECK(alone("ulimit -c 0; mpiexec -n 1 ender print buffered").out.empty());
  CHECK(alone("ulimit -c 0; mpiexec -n 1 sh -c 'exec ender print crash >own'; wc -c <own").out ==
        "0\n");
}

TEST_CASE("at a terminal, a program in any language writes each line at once", "[output]") {
  CHECK(alone(terminal + perl_that_dies + "at_terminal 'mpiexec -n 1 perl dies.pl 2>error'").out ==
        "a line\n");
}

TEST_CASE("at a terminal, bytes stay exact and the two streams stay apart", "[output]") {
  CHECK(alone(terminal + R"sh(head -c 1000000 /dev/urandom >data
    at_terminal "mpiexec -n 1 sh -c 'cat data; echo apart >&2' 2>error" | cmp - data && cat error)sh")
            .out == "apart\n");
}

TEST_CASE("ranks for which no pseudo-terminal is left get pipes", "[output]") {
  const std::string few =
      "mount -t devpts -o newinstance,max=4,ptmxmode=666 none /dev/pts && "
      "mount --bind /dev/pts/ptmx /dev/ptmx";
  if (!can("unshare -rm sh -c '" + few + "'", "this system does not allow a private devpts."))
    return;
  CHECK(shell_in("unshare -rm", few + terminal + R"sh(
    echo 'test -t 1 && echo terminal || echo pipe' >tell
    at_terminal 'mpiexec -n 5 sh tell' | sort | xargs)sh")
            .out == "pipe pipe terminal terminal terminal\n");
}

/// `filtered SCRIPT` has a rank write through a filter that is slower than it, and holds none of
/// its streams.
const std::string filters = R"sh(
  filtered() {
    start bash -c 'exec > >(exec 2>&-; sleep 1.2; gzip >log$PMI_RANK); seq 1000; '"$1"
    echo $? $(zcat log* | wc -l)
  }
)sh";

TEST_CASE("a rank's filters drain before its children are ended", "[output]") {
  const std::string start = R"sh(start() { mpiexec -n 2 "$@"; })sh" + filters;
  CHECK(alone(start + "filtered 'sleep 100 &'").out == "0 2000\n");
  CHECK(alone(start + R"sh(
    filtered 'touch up$PMI_RANK; [ $PMI_RANK = 1 ] && sleep 100; until [ -e up1 ]; do sleep 0.02; done; exit 3')sh")
            .out == "3 2000\n");
  CHECK(alone("mpiexec -n 1 bash -c 'exec > >(sort -rn | tail -1); seq 100000'").out == "1\n");
}

TEST_CASE("a child that only holds a rank's output does not hold up the job", "[output]") {
  const finished job = shell(R"sh(
    echo input | mpiexec --grace 100 -n 1 bash -c 'sleep 100 <&0 & setsid sleep 100 & echo $! >left'
    kill $(<left))sh",
                             20);
  CHECK(job.status == 0);
  CHECK(job.error.empty());
}

TEST_CASE("a filter that never ends is killed, and named", "[output]") {
  const finished job = alone("mpiexec --grace 0.1 -n 1 bash -c 'exec > >(exec sleep 100)'");
  CHECK(job.status == 0);
  CHECK_THAT(job.error, Contains("killed sleep") && Contains("--grace"));
}

TEST_CASE("reports leave a launcher's stream wherever it is cut, and nothing else does",
          "[output]") {
  const auto report = [](int rank, int serial) {
    return "\x1etoken rank=" + std::to_string(rank) + " serial=" + std::to_string(serial) +
           " cmd=done\n";
  };
  const std::string stream = report(0, 1) + report(0, 1) + "[1] " + report(1, 1) + "[1] text\n" +
                             "half" + report(0, 2) + " a line \x1etok\n" + "\x1eto";
  for (std::size_t cut = 1; cut < stream.size(); ++cut) {
    if (stream.substr(0, cut).ends_with('[') || stream.substr(0, cut).ends_with("[1") ||
        stream.substr(0, cut).ends_with("[1]"))
      continue; // Launchers write a label whole.
    std::string ranks;
    launcher::report_reader reader("token", [&](unsigned rank, const transport::pmi::line&) {
      ranks += std::to_string(rank);
    });
    std::string shown = reader.filter(stream.substr(0, cut));
    shown += reader.filter(stream.substr(cut));
    shown += reader.filter("");
    CAPTURE(cut);
    CHECK(shown == "[1] text\nhalf a line \x1etok\n\x1eto");
    CHECK(ranks == "010");
  }
}

/// The script's `start` runs mpiexec with a rank on each of two hosts.
void check_output(finished (*run)(const std::string&), const std::string& start) {
  const finished jobs = run(start + terminal + perl_that_dies + filters + R"sh(
    start ender print crash : ender 2>error | sort
    export -f start; at_terminal 'start perl dies.pl : true 2>error'
    filtered 'sleep 100 &'
    start --tag-output sh -c 'echo line >&2' 2>&1 | tr -d '[]:' | sort)sh");
  CHECK(jobs.out == unflushed + "a line\n0 2000\n0 line\n1 line\n");
}

TEST_CASE("no output is lost in a job that Hydra runs", "[hydra_ends]") {
  if (has_hydra()) check_output(with_hydra, start_with_hydra);
}

TEST_CASE("no output is lost in a job that srun runs", "[slurm_ends]") {
  if (has_slurm()) check_output(with_slurm, start_with_srun);
}

TEST_CASE("under Hydra, rank 0 may take its input slowly, or end without it", "[hydra_ends]") {
  if (!has_hydra()) return;
  const finished jobs = with_hydra(start_with_hydra + R"sh(head -c 3000000 /dev/urandom >data
    for input in /dev/null data; do for _ in {1..8}; do start echo hi <$input || echo lost; done; done |
      uniq -c | xargs
    start sh -c '[ $PMI_RANK = 1 ] || { sleep 0.3; cmp - data; }' <data; echo $?)sh");
  CHECK(jobs.out == "32 hi\n0\n");
  CHECK(jobs.error.empty());
}

} // namespace
} // namespace herald::test
