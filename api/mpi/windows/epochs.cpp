#include "api/mpi/windows/epochs.hpp"

#include "api/mpi/collectives/run_schedule.hpp"
#include "api/mpi/common/library.hpp"
#include "api/mpi/requests/status.hpp"
#include "api/start.hpp"

namespace herald::mpi::windows {

using actors::access_fault;
using actors::lock_mode;
using actors::verb;
using meaning = pscw_messages::meaning;

void fail_access(const access_fault& fault) {
  if (core().halted()) fail_halted();
  // Freeing a window waits for all, unless a failure has ended that call or the one that made it.
  if (fault.result == actors::outcome::released && core().keeps_going()) {
    core().note_error(actors::outcome::peer_failed, nullptr);
    failure lost(MPI_ERR_PROC_ABORTED, explain(fault));
    lost.caused_by_peer = true;
    throw failure(lost);
  }
  throw failure_of(fault);
}

epochs::epochs(actors::region& memory, bool all_mapped)
    : memory_(memory),
      all_mapped_(all_mapped),
      targets_(memory.comm().members.size(), memory.comm().rank) {}

void epochs::admit_slowly(int rank) {
  const std::scoped_lock lock(owed_locks_);
  if (state_of(rank) == target_state::lock_owed)
    take_lock(rank, lock_mode::shared, true, target_state::lock_owed);
  if (state_of(rank) < target_state::started)
    fail(MPI_ERR_RMA_SYNC, "no fence, start or lock has begun an epoch for rank {} of win", rank);
}

void epochs::wait_for_flush(verb how_far, int rank) {
  check(memory_.perform(current_call, {.what = how_far, .rank = rank}));
}

void epochs::fail_not_locked(int rank) {
  if (rank == actors::every_rank) fail(MPI_ERR_RMA_SYNC, "no rank of win is locked");
  fail(MPI_ERR_RMA_SYNC, "rank {} of win is not locked", rank);
}

void epochs::require_no_access_epoch() const {
  if (passive_ != 0) fail(MPI_ERR_RMA_SYNC, "win is still locked");
  if (started_) fail(MPI_ERR_RMA_SYNC, "win has been started, and not yet completed");
}

/// Another rank may have told the program of a failure that this one has yet to hear of.
bool epochs::has_failed_member() const {
  const actors::communicator& core_comm = memory_.comm();
  return core_comm.is_aborted() || core().failed().is_recovering() ||
         !core_comm.failures->read(core_comm, core().failed()).failed.empty();
}

/// Gives back the locks, which others may be waiting for, and forgets the rest.
void epochs::abandon() {
  for (const int rank : targets_.locked_ranks()) give_lock_back(rank);
  targets_.set_all(target_state::closed);
  passive_ = 0;
  locks_all_ = is_posted_ = false;
  started_.reset();
  exposure_.cancel();
}

void epochs::require_none_but_fences() {
  if ((passive_ != 0 || started_ || is_posted_) && has_failed_member()) abandon();
  require_no_access_epoch();
  if (is_posted_) fail(MPI_ERR_RMA_SYNC, "win has been posted, and not yet waited for");
}

void epochs::require_exposure() const {
  if (!is_posted_) fail(MPI_ERR_RMA_SYNC, "win has not been posted");
}

access_fault epochs::flush_everything() {
  return memory_.perform(current_call, {.what = verb::flush, .rank = actors::every_rank});
}

// Each call that ends an epoch does all its part before it tells of an error, since others wait.

void epochs::fence(int assertions) {
  require_none_but_fences();
  fenced_ = (assertions & MPI_MODE_NOSUCCEED) == 0;
  const access_fault fault = fence_.run(core(), current_call);
  check_result(fence_.plan());
  check(fault);
}

void epochs::post(const std::vector<int>& origins, int assertions) {
  if (is_posted_) fail(MPI_ERR_RMA_SYNC, "win has been posted already");
  is_posted_ = true;
  for (const int rank : origins) {
    exposure_.expect(memory_.comm(), rank, meaning::completed);
    if ((assertions & MPI_MODE_NOCHECK) == 0) exposure_.send(memory_.comm(), rank, meaning::posted);
  }
}

void epochs::start(std::vector<int> targets, int assertions) {
  require_no_access_epoch();
  fenced_ = false;
  for (const int rank : targets) {
    if ((assertions & MPI_MODE_NOCHECK) == 0) access_.expect(memory_.comm(), rank, meaning::posted);
  }
  access_.finish();
  for (const int rank : targets) state_of(rank) = target_state::started;
  started_ = std::move(targets);
}

void epochs::complete() {
  if (!started_) fail(MPI_ERR_RMA_SYNC, "win has not been started");
  std::vector<int> targets = *std::exchange(started_, std::nullopt);
  for (const int rank : targets) state_of(rank) = target_state::closed;
  // A notice needs no flush before it, unless a target may have an error to tell of.
  const bool flushes = !std::ranges::all_of(
      targets, [&](int rank) { return memory_.parts().knows_bounds_of(rank); });
  std::erase_if(targets, [&](int rank) {
    return !flushes && memory_.try_notifying(rank, static_cast<std::uint64_t>(meaning::completed));
  });
  const access_fault fault = memory_.perform(
      current_call,
      {.what = flushes ? verb::flush : verb::flush_local, .rank = actors::every_rank});
  for (const int rank : targets) access_.send(memory_.comm(), rank, meaning::completed);
  access_.finish();
  check(fault);
}

void epochs::wait() {
  require_exposure();
  is_posted_ = false;
  exposure_.finish();
}

bool epochs::test() {
  require_exposure();
  if (!exposure_.test()) return false;
  wait();
  return true;
}

void epochs::take_lock(int rank, lock_mode mode, bool holds_another, target_state if_it_fails) {
  const access_fault fault =
      memory_.perform(current_call, {.what = verb::lock,
                                     .rank = rank,
                                     .mode = mode,
                                     .overtakes = holds_another && mode == lock_mode::shared});
  const target_state held =
      mode == lock_mode::shared ? target_state::shared : target_state::exclusive;
  state_of(rank).store(fault ? if_it_fails : held, std::memory_order_release);
  check(fault);
}

access_fault epochs::give_lock_back(int rank) {
  const target_state was = state_of(rank).exchange(target_state::changing);
  const access_fault fault = memory_.perform(
      current_call,
      {.what = was >= target_state::shared ? verb::unlock : verb::flush,
       .rank = rank,
       .mode = was == target_state::shared ? lock_mode::shared : lock_mode::exclusive});
  state_of(rank).store(target_state::closed, std::memory_order_release);
  return fault;
}

void epochs::lock(int rank, lock_mode mode, int assertions) {
  if (started_) require_no_access_epoch();
  if (target_state was = target_state::closed;
      !state_of(rank).compare_exchange_strong(was, target_state::changing))
    fail(MPI_ERR_RMA_SYNC, "rank {} of win is locked already", rank);
  fenced_.store(false, std::memory_order_relaxed);
  if ((assertions & MPI_MODE_NOCHECK) != 0) {
    state_of(rank) = target_state::unchecked;
  } else {
    take_lock(rank, mode, passive_ != 0, target_state::closed);
  }
  ++passive_;
}

void epochs::unlock(int rank) {
  if (locks_all_) fail(MPI_ERR_RMA_SYNC, "win was locked by MPI_Win_lock_all");
  if (!is_passive(state_of(rank))) fail_not_locked(rank);
  const access_fault fault = give_lock_back(rank);
  --passive_;
  check(fault);
}

void epochs::lock_all(int assertions) {
  require_no_access_epoch();
  fenced_ = false;
  locks_all_ = true;
  passive_ = 1;
  const bool checks = (assertions & MPI_MODE_NOCHECK) == 0;
  targets_.set_all(checks ? target_state::lock_owed : target_state::unchecked);
  if (!checks) return;
  // The program may reach these by loads and stores, with no call to take the lock in.
  bool holds_one = false;
  const auto take = [&](int rank) {
    take_lock(rank, lock_mode::shared, std::exchange(holds_one, true), target_state::lock_owed);
  };
  if (all_mapped_) {
    for (int rank = 0; rank < memory_.comm().members.size(); ++rank) take(rank);
    return;
  }
  for (const int rank : memory_.parts().known_ranks()) {
    if (memory_.is_near(rank)) take(rank);
  }
}

void epochs::unlock_all() {
  if (!locks_all_) fail(MPI_ERR_RMA_SYNC, "win was not locked by MPI_Win_lock_all");
  access_fault first = flush_everything();
  for (const int rank : targets_.locked_ranks()) {
    const access_fault fault = give_lock_back(rank);
    if (!first) first = fault;
  }
  targets_.set_all(target_state::closed);
  locks_all_ = false;
  passive_ = 0;
  check(first);
}

} // namespace herald::mpi::windows
