#include "api/mpi/lifetime/finalize_barrier.hpp"

#include <deque>

#include "api/mpi/common/library.hpp"
#include "api/mpi/dynamic/dynamic.hpp"

namespace herald::mpi {
namespace {

/// Empty messages between ranks of the job. Unlike a barrier, they go to each rank that is waited
/// for, and so detect one that has exited without finalizing.
class exit_messages {
public:
  enum kind : std::uint64_t { leaving, present, dismissed };

  void send(kind what, int to) {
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
                                 actors::own_context::finalize};

private:
  std::deque<actors::operation> under_way_;
};

/// A barrier that tolerates failures. The lowest living rank waits for all the others, and then
/// releases them. If it dies halfway, the ranks that it has released stop their runtimes, so the
/// rest do not wait for them for ever.
void survivors_barrier() {
  exit_messages messages;
  const int own = messages.job.rank;
  for (int leader = 0; leader < own; ++leader) {
    messages.send(exit_messages::present, leader);
    messages.expect(exit_messages::dismissed, leader);
    if (messages.wait()) return;
  }
  for (int other = own + 1; other < messages.job.members.size(); ++other) {
    messages.send(exit_messages::present, other);
    messages.expect(exit_messages::present, other);
  }
  messages.wait();
  for (int other = own + 1; other < messages.job.members.size(); ++other)
    messages.send(exit_messages::dismissed, other);
  messages.wait();
}

} // namespace

bool finalize_barrier(bool own) try {
  bool any = false;
  Allreduce(&own, &any, 1, MPI_CXX_BOOL, MPI_LOR, MPI_COMM_WORLD);
  return any;
} catch (const failure& cause) {
  const bool is_outlived = core().keeps_going() && cause.code == MPI_ERR_PROC_ABORTED;
  if (!is_outlived && cause.code != MPIX_ERR_REVOKED) throw;
  if (!core().keeps_going() && !own) exit_barrier(); // No other barrier will follow.
  return own;
}

void exit_barrier() {
  finish_sends_to_other_jobs();
  if (core().keeps_going()) return survivors_barrier();
  exit_messages messages;
  const int size = messages.job.members.size();
  for (int distance = 1; distance < size; distance *= 2) {
    for (const int step : {distance, size - distance}) {
      messages.send(exit_messages::leaving, (messages.job.rank + step) % size);
      messages.expect(exit_messages::leaving, (messages.job.rank + step) % size);
    }
    messages.wait();
  }
}

} // namespace herald::mpi
