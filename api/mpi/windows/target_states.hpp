#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

namespace herald::mpi::windows {

/// The state of this rank's access epoch at one target.
enum class target_state : std::uint8_t {
  closed,
  changing,
  lock_owed, ///< `lock_all` takes a lock on another host only when it is first needed.
  started,
  unchecked, ///< Locked under `MPI_MODE_NOCHECK`, which takes no lock.
  shared,
  exclusive,
};

/// That of each rank of a window. The ranks near this one in number have theirs in an array, and
/// any other gets one when it is first used. Any thread may call it.
class target_states {
public:
  using state = std::atomic<target_state>;

  target_states(int size, int rank)
      : first_(std::clamp(rank - max_near / 2, 0, std::max(size - max_near, 0))),
        near_(static_cast<std::size_t>(std::min(size, max_near))) {}

  state& operator[](int rank) {
    const auto place = static_cast<unsigned>(rank - first_);
    return place < near_.size() ? near_[place] : far(rank);
  }

  void set_all(target_state now) {
    const std::scoped_lock lock(mutex_);
    for (state& each : near_) each.store(now, std::memory_order_relaxed);
    for (auto& [rank, each] : far_) each.store(now, std::memory_order_relaxed);
    unused_ = now;
  }

  std::vector<int> locked_ranks() {
    const std::scoped_lock lock(mutex_);
    std::vector<int> ranks;
    for (int rank = first_; const state& each : near_) {
      if (each >= target_state::shared) ranks.push_back(rank);
      ++rank;
    }
    for (const auto& [rank, each] : far_) {
      if (each >= target_state::shared) ranks.push_back(rank);
    }
    return ranks;
  }

private:
  static constexpr int max_near = 1024;

  [[gnu::noinline]] state& far(int rank) {
    const std::scoped_lock lock(mutex_);
    return far_.try_emplace(rank, unused_).first->second;
  }

  const int first_;
  std::vector<state> near_;
  std::mutex mutex_;
  std::map<int, state> far_;
  target_state unused_ = target_state::closed; ///< That of the rest.
};

} // namespace herald::mpi::windows
