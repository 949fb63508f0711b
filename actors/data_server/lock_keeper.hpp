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
  using answerer = std::function<void(const return_address&, outcome)>;

  explicit lock_keeper(answerer answer) : answer_(std::move(answer)) {}

  /// Answers once the lock is the asker's.
  void ask(const exposure& part, std::size_t index, lock_mode mode, bool overtakes,
           const return_address& asker);

  /// Returns false if the lock is not held in this way.
  bool give_back(const exposure& part, std::size_t index, lock_mode mode);

  /// Tells all who wait for a part's locks that it has been released.
  void dismiss(const exposure& part);

  std::size_t waiting() const { return waiting_; }

private:
  struct waiter {
    lock_mode mode;
    return_address address;
  };

  using queue_map = std::map<std::pair<std::uint64_t, std::size_t>, std::deque<waiter>>;

  void pass_on(fair_lock& lock, queue_map::iterator queue);

  answerer answer_;
  queue_map queues_; ///< By a part's key and a lock's index. None is empty.
  std::size_t waiting_ = 0;
};

} // namespace herald::actors
