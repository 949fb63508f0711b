// The checkpoint example, killed and resumed.

#include "tests/launchers/launchers.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

/// Leaves a whole run's checkpoints in `whole`, and its answer in `$answer`.
const std::string after_a_whole_run = R"sh(
  steps=4000
  answer=$(mpiexec -n 3 checkpoint whole $steps)
  resume() { mpiexec --restart "$1" "${@:2}" checkpoint "$1" $steps 2>&1 | sed "s/$answer/right/"; }
)sh";

TEST_CASE("a job that is killed again and again comes to the same answer", "[restart]") {
  const std::string setting = GENERATE("HERALD_PROGRESS=auto", "HERALD_PROGRESS=thread",
                                       "HERALD_PROGRESS=manual", "HERALD_TRANSPORTS=tcp");
  // Each kill comes as soon as a checkpoint has begun, and so before, during or after its commit.
  const finished job = shell("export " + setting + after_a_whole_run + R"sh(
    how='-n 3'
    for wave in 3 7 11; do
      mpiexec $how checkpoint 'my waves' $steps >/dev/null 2>&1 &
      until ls 'my waves' 2>/dev/null | awk -F- -v n=$wave '$2 >= n {f=1} END {exit !f}'; do :; done
      kill -KILL $(cat /proc/$!/task/*/children) 2>/dev/null; wait
      how='--restart=link'; ln -sfn 'my waves' link
    done
    resume 'my waves'; ls whole)sh");
  CHECK_THAT(job.out, Catch::Matches("resuming at step \\d+00\nright\nwave-19\nwave-20\n"));
}

TEST_CASE("a damaged checkpoint is refused by name, and the one before still serves", "[restart]") {
  const finished job = shell(after_a_whole_run + R"sh(
    printf x | dd of=whole/wave-20/rank-2 bs=1 seek=50 conv=notrunc status=none
    resume whole | grep -m 1 -o 'at rank 2.*'
    resume whole -n 4
    truncate -s 20 whole/wave-20/manifest; resume whole
    resume nowhere; mkdir empty; resume empty
    mpiexec --restart whole/wave-19 ring 2>&1 | grep warning
    mpiexec --restart whole/wave-19 checkpoint other $steps | sed "s/$answer/right/")sh");
  CHECK_THAT(job.out, Contains("/whole/wave-20/rank-2: it is damaged") &&
                          Contains("the checkpoint is of 3 ranks, but 4 are asked for") &&
                          Contains("cannot restart from whole/wave-20/manifest: it is cut short") &&
                          Contains("cannot restart from nowhere: No such file") &&
                          Contains("empty: it holds no complete checkpoint") &&
                          Contains("the program has not asked for its state") &&
                          Catch::EndsWith("resuming at step 3800\nright\n"));
}

TEST_CASE("a full disk fails the wave, and leaves the previous one usable", "[restart]") {
  if (!can("unshare --mount mount -t tmpfs none .", "mounting is not permitted here.")) return;
  // A checkpoint takes four pages. There is room for all or part of the second.
  const std::string pages = GENERATE("5", "7");
  const finished job = shell(after_a_whole_run + "pages=" + pages + R"sh(
    mkdir small; export steps pages
    unshare --mount bash -c 'mount -t tmpfs -o nr_blocks=$pages none small
      mpiexec -n 3 checkpoint small $steps; cp -r small kept'
    ls kept; resume kept)sh");
  CHECK_THAT(job.error, Contains("/small/wave-2/") && Contains("No space left on device"));
  CHECK(job.out == "wave-1\nresuming at step 200\nright\n");
}

TEST_CASE("a job is saved and resumed over verbs", "[.verbs_jobs]") {
  CHECK_THAT(shell(R"sh(export HERALD_TRANSPORTS=verbs
    { mpiexec -n 2 checkpoint saved 200; mpiexec --restart saved/wave-19 checkpoint more 200; } |
      sort | uniq -c)sh")
                 .out,
             Catch::Matches(" *1 resuming at step 190\n *2 the answer is .*\n"));
}

TEST_CASE("a receive that has matched unseen fails the wave", "[restart]") {
  CHECK_THAT(shell("mpiexec -n 2 mender hasty").error, Contains("a receive was pending"));
}

} // namespace
} // namespace herald::test
