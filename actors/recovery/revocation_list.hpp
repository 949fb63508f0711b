#pragma once

#include <atomic>
#include <mutex>
#include <unordered_set>

#include "actors/operation.hpp"
#include "memory/spin_lock.hpp"

namespace herald::actors {

/// The contexts of the communicators that have been revoked. None is ever used again, so none
/// leaves. The request handler writes it, and any thread may read it.
class revocation_list {
public:
  /// Returns false if it was here already.
  bool add(std::uint64_t context) {
    const std::scoped_lock lock(lock_);
    is_empty_ = false;
    return contexts_.insert(context).second;
  }

  bool contains(std::uint64_t context) const {
    return !is_empty_.load(std::memory_order_relaxed) && find(context);
  }

  /// True if an envelope is void. Calls to handlers outlast their communicator's revocation.
  bool voids(const envelope& label) const {
    const channel way = channel_of(label.context);
    return contains(label.context - static_cast<std::uint64_t>(way)) &&
           (way <= channel::collectives || way == channel::partitions);
  }

private:
  [[gnu::noinline]] bool find(std::uint64_t context) const {
    const std::scoped_lock lock(lock_);
    return contexts_.contains(context);
  }

  std::atomic<bool> is_empty_{true};
  mutable memory::spin_lock lock_;
  std::unordered_set<std::uint64_t> contexts_;
};

} // namespace herald::actors
