#pragma once

#include <atomic>
#include <mutex>
#include <unordered_set>

#include "actors/operations/operation.hpp"
#include "memory/cpu/spin_lock.hpp"

namespace herald::actors {

/// The contexts of the communicators that have been revoked. None is ever used again, so none
/// leaves. The recovery actor writes it, and any thread may read it.
class revoked_set {
public:
  /// Returns false if it was here already.
  bool add(std::uint64_t context) {
    const std::scoped_lock lock(lock_);
    is_empty_ = false;
    return contexts_.insert(context).second;
  }

  bool empty() const { return is_empty_; }

  bool contains(std::uint64_t context) const {
    return !is_empty_.load(std::memory_order_relaxed) && find(context);
  }

  /// True if an envelope is void. Calls to handlers outlast their communicator's revocation.
  bool voids(const envelope& label) const {
    const subcontext way = subcontext_of(label.context);
    return contains(label.context - static_cast<std::uint64_t>(way)) &&
           (way <= subcontext::collectives || way == subcontext::partitions);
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
