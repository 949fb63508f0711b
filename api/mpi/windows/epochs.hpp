#pragma once

#include "actors/client/region/blocking_fence.hpp"
#include "api/mpi/common/failure.hpp"
#include "api/mpi/windows/pscw_messages.hpp"
#include "api/mpi/windows/target_states.hpp"

namespace herald::mpi::windows {

[[noreturn, gnu::noinline]] void fail_access(const actors::access_fault& fault);

inline void check(const actors::access_fault& fault) {
  if (fault) [[unlikely]]
    fail_access(fault);
}

/// Which epochs a window is in, and the calls that begin and end them. Threads may access, flush,
/// lock and unlock at once. The other calls come one at a time, as the standard requires.
class epochs {
public:
  /// `all_mapped` says that the program can reach every part by loads and stores.
  epochs(actors::region& memory, bool all_mapped);

  /// Comes before each access. Fails the call unless an epoch allows it.
  void admit(int rank) {
    const target_state now = state_of(rank).load(std::memory_order_acquire);
    if (now < target_state::started && (now != target_state::closed || !fenced_)) [[unlikely]]
      admit_slowly(rank);
  }

  void fence(int assertions);

  void post(const std::vector<int>& origins, int assertions);
  void start(std::vector<int> targets, int assertions);
  void complete();
  void wait();
  bool test();

  void lock(int rank, actors::lock_mode mode, int assertions);
  void unlock(int rank);
  void lock_all(int assertions);
  void unlock_all();

  /// `rank` may be `every_rank`.
  void flush(actors::verb how_far, int rank) {
    if (rank != actors::every_rank ? !is_passive(state_of(rank)) : passive_ == 0) [[unlikely]]
      fail_not_locked(rank);
    if (!memory_.try_flush(how_far, rank)) wait_for_flush(how_far, rank);
  }

  /// Once a member has failed, this ends the other epochs instead, since an error may have kept the
  /// program from doing so.
  void require_none_but_fences();

private:
  static bool is_passive(target_state now) {
    return now == target_state::lock_owed || now > target_state::started;
  }
  std::atomic<target_state>& state_of(int rank) { return targets_[rank]; }

  [[gnu::noinline]] void admit_slowly(int rank);
  [[gnu::noinline]] void wait_for_flush(actors::verb how_far, int rank);
  [[noreturn, gnu::noinline]] static void fail_not_locked(int rank);
  void require_no_access_epoch() const;
  void require_exposure() const;
  bool has_failed_member() const;
  [[gnu::cold]] void abandon();
  void take_lock(int rank, actors::lock_mode mode, bool holds_another, target_state if_it_fails);
  actors::access_fault give_lock_back(int rank);
  actors::access_fault flush_everything();

  actors::region& memory_;
  const bool all_mapped_;
  target_states targets_;
  std::atomic<bool> fenced_{false}; ///< A fence has begun an epoch, unless none follows.
  std::atomic<int> passive_{0};     ///< The locks held, or 1 for `lock_all`.
  bool locks_all_ = false;
  std::mutex owed_locks_;

  std::optional<std::vector<int>> started_;
  bool is_posted_ = false;
  pscw_messages exposure_;
  pscw_messages access_;

  actors::blocking_fence fence_{memory_};
};

} // namespace herald::mpi::windows
