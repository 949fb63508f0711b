#include "api/mpi/windows/epochs.hpp"

#include "api/mpi/collectives/running.hpp"
#include "api/mpi/library.hpp"
#include "api/mpi/requests/status.hpp"

namespace herald::mpi::windows {

using actors::access_fault;
using actors::lock_mode;
using actors::verb;
using meaning = signal_set::meaning;

void fail_access(const access_fault& fault) {
  if (core().halted()) fail_halted();
  throw failure_of(fault);
}

epochs::epochs(actors::region& memory, bool all_mapped)
    : memory_(memory),
      all_mapped_(all_mapped),
      targets_(static_cast<unsigned>(memory.team().members.size())) {}

void epochs::admit_slowly(int rank) {
  const std::scoped_lock lock(owed_locks_);
  if (standing_of(rank) == standing::lock_owed)
    take_lock(rank, lock_mode::shared, true, standing::lock_owed);
  if (standing_of(rank) < standing::started)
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

void epochs::require_none_but_fences() const {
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
  const access_fault fault = flush_everything();
  fenced_ = (assertions & MPI_MODE_NOSUCCEED) == 0;
  barrier_.begin(memory_.team());
  if (shortcuts_.barrier(core(), current_call, barrier_)) {
    check_result(barrier_);
  } else {
    actors::collective::barrier(barrier_);
    perform(barrier_);
  }
  check(fault);
}

void epochs::post(const std::vector<int>& origins, int assertions) {
  if (is_posted_) fail(MPI_ERR_RMA_SYNC, "win has been posted already");
  is_posted_ = true;
  for (const int rank : origins) {
    exposure_.expect(memory_.team(), rank, meaning::completed);
    if ((assertions & MPI_MODE_NOCHECK) == 0) exposure_.send(memory_.team(), rank, meaning::posted);
  }
}

void epochs::start(std::vector<int> targets, int assertions) {
  require_no_access_epoch();
  fenced_ = false;
  signal_set posts;
  for (const int rank : targets) {
    if ((assertions & MPI_MODE_NOCHECK) == 0) posts.expect(memory_.team(), rank, meaning::posted);
  }
  posts.finish();
  for (const int rank : targets) standing_of(rank) = standing::started;
  started_ = std::move(targets);
}

void epochs::complete() {
  if (!started_) fail(MPI_ERR_RMA_SYNC, "win has not been started");
  const access_fault fault = flush_everything();
  const std::vector<int> targets = *std::exchange(started_, std::nullopt);
  signal_set completions;
  for (const int rank : targets) {
    standing_of(rank) = standing::closed;
    completions.send(memory_.team(), rank, meaning::completed);
  }
  completions.finish();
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

void epochs::take_lock(int rank, lock_mode mode, bool holds_another, standing if_it_fails) {
  const access_fault fault =
      memory_.perform(current_call, {.what = verb::lock,
                                     .rank = rank,
                                     .mode = mode,
                                     .overtakes = holds_another && mode == lock_mode::shared});
  const standing held = mode == lock_mode::shared ? standing::shared : standing::exclusive;
  standing_of(rank).store(fault ? if_it_fails : held, std::memory_order_release);
  check(fault);
}

access_fault epochs::give_lock_back(int rank) {
  const standing was = standing_of(rank).exchange(standing::changing);
  const access_fault fault = memory_.perform(
      current_call, {.what = was >= standing::shared ? verb::unlock : verb::flush,
                     .rank = rank,
                     .mode = was == standing::shared ? lock_mode::shared : lock_mode::exclusive});
  standing_of(rank).store(standing::closed, std::memory_order_release);
  return fault;
}

void epochs::lock(int rank, lock_mode mode, int assertions) {
  if (started_) require_no_access_epoch();
  if (standing was = standing::closed;
      !standing_of(rank).compare_exchange_strong(was, standing::changing))
    fail(MPI_ERR_RMA_SYNC, "rank {} of win is locked already", rank);
  fenced_.store(false, std::memory_order_relaxed);
  if ((assertions & MPI_MODE_NOCHECK) != 0) {
    standing_of(rank) = standing::unchecked;
  } else {
    take_lock(rank, mode, passive_ != 0, standing::closed);
  }
  ++passive_;
}

void epochs::unlock(int rank) {
  if (locks_all_) fail(MPI_ERR_RMA_SYNC, "win was locked by MPI_Win_lock_all");
  if (!is_passive(standing_of(rank))) fail_not_locked(rank);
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
  for (auto& each : targets_)
    each.store(checks ? standing::lock_owed : standing::unchecked, std::memory_order_relaxed);
  // The program may reach these by loads and stores, with no call to take the lock in.
  bool holds_one = false;
  for (int rank = 0; checks && rank < memory_.team().members.size(); ++rank) {
    if (all_mapped_ || memory_.is_near(rank))
      take_lock(rank, lock_mode::shared, std::exchange(holds_one, true), standing::lock_owed);
  }
}

void epochs::unlock_all() {
  if (!locks_all_) fail(MPI_ERR_RMA_SYNC, "win was not locked by MPI_Win_lock_all");
  access_fault first = flush_everything();
  for (int rank = 0; rank < memory_.team().members.size(); ++rank) {
    const access_fault fault =
        standing_of(rank) == standing::shared ? give_lock_back(rank) : access_fault();
    standing_of(rank).store(standing::closed, std::memory_order_relaxed);
    if (!first) first = fault;
  }
  locks_all_ = false;
  passive_ = 0;
  check(first);
}

} // namespace herald::mpi::windows
