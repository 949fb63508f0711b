#include "api/mpi/lifetime/finalize_barrier.hpp"

#include <deque>

#include "actors/protocols/recovery/agreement.hpp"
#include "api/mpi/common/late_ranks.hpp"
#include "api/mpi/common/library.hpp"
#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/dynamic/dynamic.hpp"

namespace herald::mpi {
namespace {

/// Empty messages between ranks of the job. Unlike a barrier, they go to each rank that is waited
/// for, and so detect one that has exited without finalizing.
class exit_messages {
public:
  void exchange_with(int rank) {
    job_.aim(under_way_.emplace_back(), rank, 0);
    core().submit(under_way_.back());
    under_way_.emplace_back().kind = actors::action::receive;
    job_.expect(under_way_.back(), rank, 0, 0);
    core().submit(under_way_.back());
  }

  void wait() {
    for (const actors::operation& each : under_way_) core().wait_for("exit", each);
    under_way_.clear();
  }

  int size() const { return job_.members.size(); }
  int rank() const { return job_.rank; }

private:
  const actors::communicator job_ = core().world_for_finalizing();
  std::deque<actors::operation> under_way_;
};

/// An agreement ends only once every rank has come to it or has been lost.
void survivors_barrier() {
  actors::agreement call(core().world_for_finalizing(), 0);
  actors::operation receipt;
  core().start(call, receipt);
  core().wait_for("exit", receipt);
}

} // namespace

finalize_flags finalize_barrier(finalize_flags own) try {
  finalize_flags any{};
  world->serves = actors::schedule::origin::finalize;
  Allreduce(&own, &any, sizeof own, MPI_CXX_BOOL, MPI_LOR, MPI_COMM_WORLD);
  return any;
} catch (const failure& cause) {
  const bool is_outlived = core().keeps_going() && cause.code == MPI_ERR_PROC_ABORTED;
  if (!is_outlived && cause.code != MPIX_ERR_REVOKED) throw;
  if (!core().keeps_going() && !own.has_sessions) exit_barrier(); // No other barrier will follow.
  return {own.has_sessions, true};
}

void exit_barrier() {
  await_late_ranks();
  finish_sends_to_other_jobs();
  if (core().keeps_going()) return survivors_barrier();
  exit_messages messages;
  const int size = messages.size();
  for (int distance = 1; distance < size; distance *= 2) {
    for (const int step : {distance, size - distance})
      messages.exchange_with((messages.rank() + step) % size);
    messages.wait();
  }
}

} // namespace herald::mpi
