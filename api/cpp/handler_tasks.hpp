#pragma once

#include <list>

#include "api/cpp/invocation.hpp"

namespace herald::detail {

/// The tasks of a server's handlers. Only for the server's thread.
///
/// A task runs to its end even if its caller has left. But clients that come and go could pile up
/// such tasks without end, so past a bound the oldest of them are destroyed where they wait.
class handler_tasks {
public:
  /// `is_bounded` says that the server's own limit is bound enough.
  handler_tasks(queue_state* queue, bool is_bounded) : queue_(queue), is_bounded_(is_bounded) {}

  /// Runs `work` up to its first wait.
  void start(invocation& call, task<> work);
  void clear();

private:
  struct entry : contender {
    entry(handler_tasks& set, std::shared_ptr<invocation> served, herald::task<> started)
        : contender(access::state(started)),
          home(set),
          call(std::move(served)),
          work(std::move(started)) {}

    handler_tasks& home;
    std::shared_ptr<invocation> call; ///< It outlives the task, which refers to it.
    herald::task<> work;
    std::list<entry>::iterator place;
  };

  void end(std::list<entry>::iterator ended);
  void end_oldest_abandoned();

  queue_state* const queue_;
  const bool is_bounded_;
  std::list<entry> running_; ///< The oldest first.
  std::size_t tasks_until_sweep_ = 0;
  std::size_t bytes_since_sweep_ = 0;
};

} // namespace herald::detail
