#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "actors/operation.hpp"

namespace herald::actors {

/// The ranks that have failed, for those who need no link to work with them. The supervisor writes
/// it, and any thread may read it.
class obituaries {
public:
  void add(const peer_failure& failure) {
    const std::scoped_lock lock(mutex_);
    all_.try_emplace(failure.peer.index, failure);
    is_empty_ = false;
  }

  bool is_empty() const { return is_empty_.load(std::memory_order_relaxed); }

  /// The result lives as long as the runtime.
  [[gnu::cold, gnu::noinline]] const peer_failure* find(peer_id rank) const {
    const std::scoped_lock lock(mutex_);
    const auto found = all_.find(rank.index);
    return found != all_.end() ? &found->second : nullptr;
  }

private:
  std::atomic<bool> is_empty_{true};
  mutable std::mutex mutex_;
  std::map<std::uint32_t, peer_failure> all_;
};

} // namespace herald::actors
