// `herald why` and `mpiexec --timeout` on real jobs that are stuck, or only slow.

#include "tests/support/why.hpp"

#include <random>

#include <nlohmann/json.hpp>

#include "api/tools/watch/collective_findings.hpp"
#include "api/tools/watch/deadlock.hpp"
#include "memory/encoding/record_bytes.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

std::string why(const std::string& job, const std::string& awaited) {
  const finished run =
      shell(why_functions + ("mpiexec " + job + " & why $! '" + awaited + "'; kill $!; wait"), 30);
  UNSCOPED_INFO(run.error);
  return run.out;
}

/// For a job that must then run to its end, which shows that it was only slow.
std::string why_slow(const std::string& job, const std::string& awaited) {
  const finished run = shell(
      why_functions + ("mpiexec " + job + " & why $! '" + awaited + "'; touch go; wait $!"), 30);
  CHECK(run.status == 0);
  CHECK_THAT(run.out, !Contains("deadlock", Catch::CaseSensitive::No));
  return run.out;
}

TEST_CASE("ranks that receive from each other are a deadlock, folded into one line", "[why]") {
  const std::string setting = GENERATE("HERALD_PROGRESS=auto", "HERALD_PROGRESS=thread",
                                       "HERALD_PROGRESS=manual", "HERALD_TRANSPORTS=tcp");
  CHECK_THAT(
      why("-x " + setting + " -n 5 stuck ring", "Deadlock"),
      Contains("ranks 0-4  MPI_Recv: receive from rank r+1, tag 7, on MPI_COMM_WORLD, for ") &&
          Contains(
              "Deadlock: ranks 0-4 wait for each other in a cycle: 0 -> 1 -> 2 -> 3 -> 4 -> 0.\n"));
}

TEST_CASE("a deadlock is found through sends, wildcards, lists and threads", "[why]") {
  CHECK_THAT(why("-n 4 stuck large_sends", "Nor can ranks"),
             Contains("MPI_Send: send 1.0 MiB to rank 1, tag 3") &&
                 Contains("ranks 2-3  MPI_Recv: receive from rank 0") &&
                 Contains("0 -> 1 -> 0. Nor can ranks 2-3 ever go on."));
  CHECK_THAT(why("-n 1 stuck ring", "Deadlock"), Contains("Deadlock: rank 0 waits for itself."));
  CHECK_THAT(why("-x HERALD_SPIN=100s -n 1 stuck ring", "Deadlock"), Contains("Deadlock"));
  CHECK_THAT(why("-n 3 stuck anyone", "Deadlock"),
             Contains("ranks 0-2  MPI_Recv: receive from any rank, any tag"));
  CHECK_THAT(why("-n 3 stuck wait_all", "Deadlock"),
             Contains("MPI_Waitall: receive from rank 2") && Contains(": 0 -> 1 -> 0.\n"));
  CHECK_THAT(why("-n 2 stuck threads_stuck", "Deadlock"),
             Contains("another thread in MPI_Recv") && Contains("Deadlock"));
  CHECK_THAT(why("-n 2 stuck threads_joined", "cycle"), Contains("0 -> 1 -> 0"));
}

TEST_CASE("a message that just fails to match is pointed out", "[why]") {
  CHECK_THAT(why("-n 2 stuck wrong_tag", "Near miss"),
             Contains("Near miss: rank 1 wants tag 5 from rank 0 on MPI_COMM_WORLD, and holds an "
                      "unmatched message from rank 0 with tag 4. Is the tag wrong?") &&
                 !Contains("Deadlock"));
  CHECK_THAT(why("-n 2 stuck wrong_communicator", "Near miss"),
             Contains(R"(from rank 0 on "halo\x1b[2J". Is the communicator wrong?)"));
}

TEST_CASE("ranks that are missing from a collective are named, and no others", "[why]") {
  CHECK_THAT(
      why_slow("-n 5 stuck absent", "ranks 1-2,4 wait"),
      Contains(
          R"(Missing from a collective: rank 3 has not entered collective 2 on "workers", where ranks 1-2,4 wait in MPI_Allreduce.)"));
}

TEST_CASE("ranks that wait at a whiteboard are explained, and hear of a death", "[why]") {
  CHECK_THAT(why_slow("-n 4 stuck seasoned", "ranks 0-1,3 wait"),
             Contains("rank 2 has not entered collective 11 on MPI_COMM_WORLD, where ranks 0-1,3"));
  const finished run = shell(why_functions + std::string(R"sh(
    mpiexec -n 3 sh -c 'stuck bereaved >>told & echo $! >pid$PMI_RANK; sleep 50' &
    why $! 'ranks 1-2 wait' >/dev/null; kill -KILL $(<pid2); why $! 'rank 2  ' >/dev/null; touch go
    until (($(wc -l <told) == 2)); do sleep 0.05; done; cat told; kill $!; wait)sh"),
                             30);
  CHECK(run.out == "told\ntold\n");
}

TEST_CASE("a collective is known by its kind and its ranks, whatever call waits for it", "[why]") {
  CHECK_THAT(why_slow("-n 3 stuck requests", "MPI_Waitall"), Contains("No fault found"));
  CHECK_THAT(why_slow("-n 4 stuck neighbours", "Missing"),
             Contains("Missing from a collective: rank 1 has not entered collective 1 "));
  CHECK_THAT(why_slow("-n 3 stuck two_groups", "ranks 0-1 wait"),
             Contains("Missing from a collective: rank 2 has not entered collective 2 "));
  CHECK_THAT(
      shell("mpiexec -n 2 stuck different_calls", 30).error,
      Contains("calls do not match") && Contains("MPI_Bcast of") && Contains("MPI_Reduce of"));
}

/// The ranks find this themselves within a second, unless they are stopped.
TEST_CASE("different calls are shown with their arguments", "[why]") {
  watch::job_state job;
  job.ranks.resize(2);
  for (int rank = 0; rank < 2; ++rank) {
    actors::waiter_entry& entry =
        job.ranks[static_cast<std::size_t>(rank)].waiters.emplace_back().entry;
    memory::set_field(entry.call, rank == 0 ? "MPI_Bcast" : "MPI_Wait");
    entry.serial = 3;
    entry.collective = {.what = actors::collective_signature::kind::broadcast, .root = rank};
  }
  CHECK_THAT(
      watch::incomplete_collectives(job).at(0),
      Contains(
          "rank 0 waits in MPI_Bcast (root 0), but rank 1 waits in MPI_Wait (MPI_Bcast, root 1)."));
}

TEST_CASE("a sender is shown to be held by a spent budget, or by a full link", "[why]") {
  CHECK_THAT(why_slow("-x HERALD_UNEXPECTED_BUDGET=1MiB -n 2 stuck flood", "BUDGET"),
             Contains("Back-pressure: rank 0 is held up by rank 1, which has spent its "
                      "HERALD_UNEXPECTED_BUDGET"));
  CHECK_THAT(
      why_slow("-x HERALD_PROGRESS=manual -n 2 stuck flood", "Back-pressure"),
      Contains("Back-pressure: rank 0 is held up by rank 1, which takes nothing from its links"));
}

TEST_CASE("a peer that has exited is named", "[why]") {
  // The shell outlives the rank, so the launcher does not end the job.
  CHECK_THAT(why("-n 3 sh -c 'stuck exit; sleep 50'", "Exited peer: ranks"),
             Contains("rank 1     exited") &&
                 Contains("Exited peer: ranks 0,2 wait for rank 1, which has exited.") &&
                 !Contains("Deadlock"));
  CHECK_THAT(why("-n 2 sh -c 'stuck posted; sleep 50'", "Exited peer"),
             Contains("having posted: receive from rank 1, tag 9") &&
                 Contains("Exited peer: rank 0 waits for rank 1"));
  CHECK_THAT(why("-n 2 stuck ring : sleep 50", "ranks 0-1  starting"), Contains("not joined yet"));
}

TEST_CASE("a tool inside the job hears of a peer that has exited", "[why]") {
  CHECK(shell("mpiexec -n 2 sh -c 'stuck obituary; [ $PMI_RANK = 0 ] || sleep 50'", 30).out ==
        "lost rank 1\n");
}

TEST_CASE("a rank that is merely slow is not called a deadlock", "[why]") {
  CHECK_THAT(why_slow("-n 5 stuck chain", "ranks 0-3"),
             Contains("No fault found: rank 4 is outside Herald."));
  CHECK_THAT(why_slow("-n 3 stuck anyone_slow", ": rank 2 is outside"), Contains("any rank"));
  CHECK_THAT(why_slow("-n 3 stuck across", "ranks 1-2  MPI_Recv"),
             Contains("No fault found: rank 0 is outside Herald."));
  CHECK_THAT(why_slow("-n 3 stuck wait_any", ": rank 2 is outside"), Contains("MPI_Waitany"));
  CHECK_THAT(why_slow("-n 2 stuck threads_slow", "Circular"),
             Contains("Only another thread of ranks 0-1 can end that."));
}

TEST_CASE("a rank that polls shows what for, in every mode", "[why]") {
  const std::string mode = GENERATE("auto", "thread", "manual");
  CHECK_THAT(
      why("-x HERALD_PROGRESS=" + mode + " -n 2 stuck polling", "may yet end"),
      Contains("MPI_Test, again and again: receive from rank 1, tag 9") && !Contains("Deadlock"));
}

TEST_CASE("a deadlock is found though another thread has sent since the wait began", "[why]") {
  const std::string mode = GENERATE("auto", "thread", "manual");
  const finished run = shell(why_functions + ("mpiexec -x HERALD_PROGRESS=" + mode) + R"sh( \
      -n 2 sh -c 'mkdir $PMI_RANK; cd $PMI_RANK; exec stuck threads_late' &
    why $! Circular >/dev/null; touch 1/go; why $! 'Near miss' >/dev/null
    touch 0/go; why $! Deadlock; kill $!; wait)sh",
                             60);
  CHECK_THAT(run.out, Contains("Deadlock: ranks 0-1"));
}

TEST_CASE("a rank that may not be inspected is not taken for one that has exited", "[why]") {
  // Without that capability, root is refused as any user would be.
  const finished run = shell(why_functions + std::string(R"sh(
    ((EUID == 0)) && inside='setpriv --bounding-set -sys_ptrace'
    $inside mpiexec -n 2 stuck private & why $! 'rank 1 is out of reach'; touch go; wait $!)sh"),
                             30);
  CHECK(run.status == 0);
  CHECK_THAT(run.out, Contains("No fault found: rank 1 is out of reach."));
}

TEST_CASE("a stopped rank is not said to wait in vain for one that sent and exited", "[why]") {
  const finished run = shell(why_functions + std::string(R"sh(
    mpiexec -n 2 sh -c 'stuck last_words & echo $! >pid$PMI_RANK; sleep 50' &
    why $! 'rank 0  MPI_Recv' >/dev/null; kill -STOP $(<pid0); why $! 'rank 0  stopped' >/dev/null
    touch go; why $! 'rank 1  exited'; kill $!; wait)sh"),
                             30);
  CHECK_THAT(run.out, Contains("rank 1  exited") && Contains("No fault found: rank 0 is stopped."));
}

TEST_CASE("a stopped rank whose message is on its way is not called a deadlock", "[why]") {
  const finished run = shell(why_functions + std::string(R"sh(
    mpiexec -n 2 sh -c 'echo $$ >pid$PMI_RANK; exec stuck on_its_way' &
    why $! 'rank 0  MPI_Recv' >/dev/null; kill -STOP $(<pid0); why $! 'rank 0  stopped' >/dev/null
    touch go; why $(<pid0) 'rank 1  MPI_Recv'; kill -CONT $(<pid0); wait $!)sh"),
                             30);
  CHECK(run.status == 0);
  CHECK_THAT(run.out,
             Contains("stopped by a signal or a debugger; MPI_Recv: receive from rank 1") &&
                 Contains("No fault found: rank 0 is stopped."));
}

TEST_CASE("a timeout explains the job before it ends it", "[why]") {
  const finished run = shell("mpiexec --timeout 2 --report -n 2 stuck ring");
  CHECK(run.status == 124);
  CHECK_THAT(run.error,
             Contains("0 -> 1 -> 0.\nmpiexec: the job was ended by its timeout\nTime in MPI: ") &&
                 Contains("Where ranks waited") && Contains("%  MPI_Recv "));
}

TEST_CASE("a timeout ends the launcher though nobody reads its report", "[records]") {
  const finished run = shell(R"sh(mkfifo pipe; exec 3<>pipe
    mpiexec --timeout 1 --report -n 2 sh -c 'yes >&2 & exec stuck ring' 2>pipe)sh",
                             30);
  CHECK(run.status == 124);
}

/// The definition: let every rank that can act do all that others might want of it.
TEST_CASE("just those ranks are stuck that no course of events would free", "[why]") {
  std::mt19937 random(11);
  int knots = 0;
  for (int round = 0; round < 3000; ++round) {
    watch::job_state job;
    job.ranks.resize(1 + random() % 7);
    for (watch::rank_view& each : job.ranks) {
      each.state = watch::rank_view::presence::running;
      each.still = true;
      each.has_free_threads = false;
      if (random() % 5 == 0) continue;
      auto& waiter = each.waiters.emplace_back();
      waiter.entry.traits = random() % 2 == 0 ? actors::waiter_entry::any : 0;
      waiter.awaited.resize(1 + random() % 3);
      for (auto& work : waiter.awaited)
        work.peer = static_cast<std::uint32_t>(random() % job.ranks.size());
    }
    watch::rank_set stuck;
    for (unsigned rank = 0; rank < job.ranks.size(); ++rank) stuck.insert(rank);
    for (std::size_t step = 0; step < job.ranks.size() * job.ranks.size(); ++step) {
      const auto rank = static_cast<unsigned>(step % job.ranks.size());
      const auto& waiters = job.ranks[rank].waiters;
      const auto served = [&](const auto& work) { return !stuck.contains(work.peer); };
      if (waiters.empty() ||
          (waiters[0].entry.traits != 0 ? std::ranges::any_of(waiters[0].awaited, served)
                                        : std::ranges::all_of(waiters[0].awaited, served)))
        stuck.erase(rank);
    }
    const watch::deadlock found = watch::find_deadlock(job);
    REQUIRE(found.stuck == stuck);
    REQUIRE(found.cycles.empty() == stuck.empty());
    for (const std::vector<unsigned>& cycle : found.cycles) {
      for (std::size_t i = 0; i < cycle.size(); ++i) {
        REQUIRE(std::ranges::count(job.ranks[cycle[i]].waiters.at(0).awaited,
                                   cycle[(i + 1) % cycle.size()],
                                   &actors::pending_entry::peer) != 0);
      }
    }
    knots += stuck.empty() ? 0 : 1;
  }
  CHECK((knots > 300 && knots < 2700));
}

TEST_CASE("a report shows where ranks waited and who talked to whom", "[records]") {
  const finished run = shell("TMPDIR=$PWD mpiexec --report -n 2 stuck talk; ls -A");
  CHECK(run.out.empty());
  CHECK_THAT(run.error, Contains("MPI_Ssend") &&
                            Contains("     0   1       301  28.6 MiB  shm\n") &&
                            Contains("     1   0         1       2 B  shm\n"));
  CHECK(shell("mpiexec --trace t -n 2 stuck rehearsal; grep -c process_name t").out == "2\n");
  CHECK_THAT(shell("mpiexec --report -n 2 true").error, Contains("the report lacks ranks 0-1"));
}

TEST_CASE("a trace has each actor's turns, and an arrow for each message", "[records]") {
  const finished run =
      shell("mpiexec --trace trace.json --trace-internals -n 2 stuck talk && cat trace.json");
  REQUIRE(run.error.empty());
  std::set<std::string> slices;
  std::map<std::uint64_t, std::map<std::string, nlohmann::json>> arrows;
  const auto trace = nlohmann::json::parse(run.out);
  for (const auto& each : trace.at("traceEvents")) {
    if (each.at("ph") == "X") slices.insert(each.at("name"));
    if (each.contains("id")) arrows[each.at("id")][each.at("ph")] = each;
  }
  for (const char* name : {"request_handler", "shm", "collective", "MPI_Ssend", "send"})
    CHECK(slices.contains(name));
  CHECK(arrows.size() == 302);
  for (const auto& [id, ends] : arrows) {
    REQUIRE(ends.at("s").at("pid") != ends.at("f").at("pid"));
    REQUIRE(ends.at("s").at("ts") <= ends.at("f").at("ts"));
  }
}

TEST_CASE("a trace outlives a killed job, keeps to its limit, and names a file it cannot write",
          "[records]") {
  const finished killed = shell("mpiexec --trace t --trace-internals -n 2 scenario crash; cat t");
  CHECK_THAT(nlohmann::json::parse(killed.out).dump(),
             Contains("rank 1 on") && Contains("request_handler"));
  const finished cut =
      shell("HERALD_TRACE_LIMIT=1600 mpiexec --trace t -n 2 stuck talk; grep -c '\"X\"' t");
  const int events = std::stoi(cut.out); // Each takes from 8 to 32 bytes.
  CHECK((events >= 2 * 1600 / 32 && events <= 2 * 1600 / 8));
  CHECK_THAT(cut.error, Contains("the trace of ranks 0-1 ends early"));
  const finished early = shell("mpiexec --trace no/such echo ran");
  CHECK((early.status == 1 && early.out.empty()));
  CHECK_THAT(early.error, Contains("cannot write no/such: No such file"));
  const finished full = shell("mpiexec --trace /dev/full -n 2 stuck talk");
  CHECK(full.status == 1);
  CHECK_THAT(full.error, Contains("cannot write /dev/full: No space"));
}

} // namespace
} // namespace herald::test
