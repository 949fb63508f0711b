#pragma once

// How a task waits. Programs do not use this directly.

#include <coroutine>
#include <exception>

#include <herald/detail/state.hpp>

namespace herald::detail {

struct contender;
class race;

/// The part of a task's promise that does not depend on its type.
struct task_state : recycled {
  std::coroutine_handle<> coroutine;
  queue_state* queue = nullptr; ///< Set when it starts.
  contender* listeners = nullptr;
  std::exception_ptr thrown;
};

HERALD_API void announce_end(task_state& ended) noexcept;

/// An operation or a task, as one of the things that a coroutine waits for.
struct contender : waiter {
  explicit contender(operation_state* state) : work(state) {}
  explicit contender(task_state* state) : task(state) {}

  operation_state* work = nullptr;
  task_state* task = nullptr;
  race* owner = nullptr;
  contender* next = nullptr; ///< Among a task's listeners.
};

/// Runs a task up to its first wait, unless it has started before.
inline void start(task_state* task, queue_state* queue) {
  if (task != nullptr && task->queue == nullptr) {
    task->queue = queue;
    task->coroutine.resume();
  }
}

/// Suspends a task until the first of some contenders is done, and gives its index. The others
/// are left as they are.
class HERALD_API race {
public:
  explicit race(std::span<contender> field) : field_(field) {}
  race(const race&) = delete;
  race& operator=(const race&) = delete;
  ~race() {
    if (suspended_) withdraw();
  }

  bool await_ready() const noexcept { return false; }

  template <std::derived_from<task_state> Promise>
  bool await_suspend(std::coroutine_handle<Promise> coroutine) {
    return enter(coroutine.promise());
  }

  std::size_t await_resume() const noexcept { return winner_; }

private:
  bool enter(const task_state& waiting);
  void withdraw() noexcept;

  std::span<contender> field_;
  std::size_t winner_ = 0;
  std::coroutine_handle<> suspended_;
};

/// Gives a task the queue that it runs on, without suspending it.
struct current_queue {
  bool await_ready() const noexcept { return false; }

  template <std::derived_from<task_state> Promise>
  bool await_suspend(std::coroutine_handle<Promise> coroutine) noexcept {
    queue = coroutine.promise().queue;
    return false;
  }

  queue_state* await_resume() const noexcept { return queue; }

  queue_state* queue = nullptr;
};

} // namespace herald::detail
