#include "api/mpi/environment/farewell.hpp"

#include <deque>

#include "api/mpi/dynamic/dynamic.hpp"
#include "api/mpi/library.hpp"

namespace herald::mpi {
namespace {

/// Empty messages between ranks of the job. Unlike a barrier, they go to each rank that is waited
/// for, and so find out about one that has left without a word.
class last_words {
public:
  enum kind : std::uint64_t { leaving, present, dismissed };

  void say(kind what, int to) {
    job.aim(under_way_.emplace_back(), to, what);
    core().submit(under_way_.back());
  }

  void expect(kind what, int from) {
    under_way_.emplace_back().kind = actors::action::receive;
    job.expect(under_way_.back(), from, what, 0);
    core().submit(under_way_.back());
  }

  /// Returns false if a rank has ended instead.
  bool wait() {
    bool all_came = true;
    for (const actors::operation& each : under_way_)
      all_came &= core().wait_for("exit", each) && each.result == actors::outcome::success;
    under_way_.clear();
    return all_came;
  }

  const actors::communicator job{core().world().members, core().world().rank,
                                 actors::own_context::farewells};

private:
  std::deque<actors::operation> under_way_;
};

/// The lowest rank that is left waits for all the others, and then dismisses them. Each stops next,
/// so one that a dying leader has not dismissed is not left waiting for those that it has.
void meet_survivors() {
  last_words words;
  const int own = words.job.rank;
  for (int leader = 0; leader < own; ++leader) {
    words.say(last_words::present, leader);
    words.expect(last_words::dismissed, leader);
    if (words.wait()) return;
  }
  for (int other = own + 1; other < words.job.members.size(); ++other) {
    words.say(last_words::present, other);
    words.expect(last_words::present, other);
  }
  words.wait();
  for (int other = own + 1; other < words.job.members.size(); ++other)
    words.say(last_words::dismissed, other);
  words.wait();
}

} // namespace

bool meet_all_ranks(bool own) try {
  bool any = false;
  Allreduce(&own, &any, 1, MPI_CXX_BOOL, MPI_LOR, MPI_COMM_WORLD);
  return any;
} catch (const failure& cause) {
  const bool is_outlived = core().keeps_going() && cause.code == MPI_ERR_PROC_ABORTED;
  if (!is_outlived && cause.code != MPIX_ERR_REVOKED) throw;
  if (!core().keeps_going() && !own) take_leave(); // No other will follow.
  return own;
}

void take_leave() {
  finish_sends_to_other_jobs();
  if (core().keeps_going()) return meet_survivors();
  last_words words;
  const int size = words.job.members.size();
  for (int distance = 1; distance < size; distance *= 2) {
    for (const int step : {distance, size - distance}) {
      words.say(last_words::leaving, (words.job.rank + step) % size);
      words.expect(last_words::leaving, (words.job.rank + step) % size);
    }
    words.wait();
  }
}

} // namespace herald::mpi
