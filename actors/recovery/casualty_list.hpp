#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <set>

#include "actors/operation.hpp"

namespace herald::actors {

/// The ranks of any job that this runtime takes for failed, in the order in which it came to. Each
/// is here before any operation ends for its sake. Any thread may call this.
///
/// Unlike the `obituaries`, these need not have been confirmed by a neighbour.
class casualty_list {
public:
  void add(const peer_failure& failure) {
    const std::scoped_lock lock(mutex_);
    if (!known_.insert(failure.peer).second) return;
    all_.push_back(failure);
    ++size_;
  }

  std::size_t size() const { return size_; }

  /// The result lives as long as the runtime.
  const peer_failure& operator[](std::size_t place) const {
    const std::scoped_lock lock(mutex_);
    return all_[place];
  }

private:
  std::atomic<std::size_t> size_{0};
  mutable std::mutex mutex_;
  std::deque<peer_failure> all_;
  std::set<peer_id> known_;
};

} // namespace herald::actors
