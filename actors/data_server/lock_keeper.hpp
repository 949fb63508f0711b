#pragma once

#include <deque>
#include <functional>
#include <map>

#include "actors/one_sided/exposure.hpp"

namespace herald::actors {

/// Where an answer goes.
struct return_address {
  peer_id peer;
  envelope label;
};

/// Keeps the queues of those who wait for this rank's fair locks.
class lock_keeper {
public:
  /// `culprit` is the rank that has failed, if that is the outcome.
  using answerer = std::function<void(const return_address&, outcome, int culprit)>;

  explicit lock_keeper(answerer answer) : answer_(std::move(answer)) {}

  /// Answers once the lock is the asker's, or is in doubt.
  void ask(const exposure& part, std::size_t index, lock_mode mode, bool overtakes, int rank,
           const return_address& asker);

  /// Returns false if the lock is not held in this way.
  bool give_back(const exposure& part, std::size_t index, lock_mode mode);

  /// Tells all who wait for a part's locks that it has been released.
  void dismiss(const exposure& part);

  /// Forgets a failed rank's requests, and turns away those who wait for a lock that it may hold.
  void mourn(const exposure& part, int rank);

  std::size_t waiting() const { return waiting_; }

private:
  struct waiter {
    lock_mode mode;
    int rank;
    return_address address;
  };

  using lock_name = std::pair<std::uint64_t, std::size_t>; ///< A part's key, and a lock's index.
  using queue_map = std::map<lock_name, std::deque<waiter>>;

  void pass_on(fair_lock& lock, queue_map::iterator queue);

  answerer answer_;
  queue_map queues_;                  ///< None is empty.
  std::map<lock_name, int> culprits_; ///< For whose sake each lock was last doubted.
  std::size_t waiting_ = 0;
};

} // namespace herald::actors
