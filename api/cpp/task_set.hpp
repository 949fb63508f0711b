#pragma once

#include <herald/task.hpp>

#include "actors/kernel/chain.hpp"

namespace herald::detail {

/// Owns tasks that nobody awaits, each until it ends. Only for its queue's thread.
class task_set {
public:
  explicit task_set(queue_state* queue) : queue_(queue) {}
  task_set(const task_set&) = delete;
  task_set& operator=(const task_set&) = delete;
  ~task_set() { clear(); }

  /// Runs `work` up to its first wait. What it throws comes out of a later poll.
  void start(task<> work);

  /// Destroys the tasks where they wait.
  void clear();

private:
  struct writer;
  struct kept;

  kept keep(task<> work);

  queue_state* queue_;
  actors::chain<writer> keepers_;
};

} // namespace herald::detail
