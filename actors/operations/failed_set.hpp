#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <vector>

#include "actors/operations/operation.hpp"

namespace herald::actors {

/// The ranks of any job that this runtime takes for failed, in the order in which it came to. Each
/// is here before any operation ends for its sake. The connection manager adds them, and any thread
/// may read them.
class failed_set {
public:
  /// `failure` must live as long as the runtime. Returns false if its peer was here already.
  bool add(const peer_failure& failure) {
    const std::scoped_lock lock(mutex_);
    if (!known_.insert(failure.peer).second) return false;
    all_.push_back(&failure);
    ++size_;
    return true;
  }

  bool contains(peer_id peer) const {
    const std::scoped_lock lock(mutex_);
    return known_.contains(peer);
  }

  std::size_t size() const { return size_; }

  const peer_failure& operator[](std::size_t place) const {
    const std::scoped_lock lock(mutex_);
    return *all_[place];
  }

  /// The others take this rank for failed. That is known here before their links end.
  void exclude_self() { excludes_self_ = true; }
  bool excludes_self() const { return excludes_self_; }

  // What the program knows. It may leave out the collectives that a failure has doomed.

  /// The program has been told of a failure, and can look up all that are here.
  void mark_reported() {
    const std::scoped_lock lock(mutex_);
    reported_ = all_.size();
  }

  /// The program is dealing with a failure that need not be here yet. Until the next agreement,
  /// every failure counts as reported.
  void begin_recovery() { recovering_ = true; }
  void end_recovery() {
    if (recovering_) mark_reported();
    recovering_ = false;
  }

  bool is_recovering() const { return recovering_; }

  /// How many of the first have been reported.
  std::size_t reported() const { return reported_; }

private:
  std::atomic<bool> excludes_self_{false};
  std::atomic<bool> recovering_{false};
  std::atomic<std::size_t> reported_{0};
  std::atomic<std::size_t> size_{0};
  mutable std::mutex mutex_;
  std::vector<const peer_failure*> all_;
  std::set<peer_id> known_;
};

} // namespace herald::actors
