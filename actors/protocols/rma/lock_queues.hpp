#pragma once

#include <deque>
#include <functional>
#include <map>

#include "actors/protocols/rma/exposure.hpp"

namespace herald::actors {

/// Where an answer goes.
struct return_address {
  peer_id peer;
  std::uint64_t number; ///< Of the request.
};

/// Keeps the queues of those who wait for this rank's fair locks.
///
/// A sharer that holds another lock may be what the writer before it is waiting for. But if such
/// sharers always passed, they could starve that writer. So a queue holds them back for a period,
/// and then lets them pass for as long. The period doubles until the writer has had the lock.
class lock_queues {
public:
  /// `culprit` is the rank that has failed, if that is the outcome.
  using answerer = std::function<void(const return_address&, outcome, int culprit)>;

  lock_queues(const clock& time, answerer answer) : clock_(time), answer_(std::move(answer)) {}

  /// Answers once the lock is the asker's, or is in doubt.
  void ask(const exposure& part, std::size_t index, lock_mode mode, bool overtakes, int rank,
           const return_address& asker);

  /// When `let_sharers_pass` is next due.
  time_point next_deadline() const;
  void let_sharers_pass();

  /// Returns false if the lock is not held in this way.
  bool give_back(const exposure& part, std::size_t index, lock_mode mode);

  /// Tells all who wait for a part's locks that it has been released.
  void dismiss(const exposure& part);

  /// Forgets a failed rank's requests, and turns away those who wait for a lock that it may hold.
  void on_failure(const exposure& part, int rank);

  std::size_t waiting() const { return waiting_; }

private:
  struct waiter {
    lock_mode mode;
    bool may_overtake;
    int rank;
    return_address address;
  };

  static constexpr duration first_period = std::chrono::milliseconds(2);

  struct wait_queue {
    fair_lock* lock;
    std::deque<waiter> line{};
    duration period = first_period;
    time_point opens_at = never; ///< Set while it holds back sharers that may overtake.
    time_point closes_at{};
  };

  using lock_name = std::pair<std::uint64_t, std::size_t>; ///< A part's key, and a lock's index.
  using queue_map = std::map<lock_name, wait_queue>;

  void pass_on(queue_map::iterator place);

  const clock& clock_;
  answerer answer_;
  queue_map queues_;                  ///< None is empty.
  std::map<lock_name, int> culprits_; ///< For whose sake each lock was last doubted.
  std::size_t waiting_ = 0;
};

} // namespace herald::actors
