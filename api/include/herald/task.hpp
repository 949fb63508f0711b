#pragma once

#include <optional>

#include <herald/detail/race.hpp>
#include <herald/operation.hpp>

namespace herald {

template <class T>
class task;

namespace detail {

template <class T>
struct task_value : task_state {
  void return_value(T given) { value.emplace(std::move(given)); }

  std::optional<T> value;
};

template <>
struct task_value<void> : task_state {
  void return_void() {}
};

template <class T>
struct task_promise : task_value<T> {
  struct tell_listener : std::suspend_always {
    void await_suspend(std::coroutine_handle<task_promise> ended) const noexcept {
      announce_end(ended.promise());
    }
  };

  task<T> get_return_object() {
    this->coroutine = std::coroutine_handle<task_promise>::from_promise(*this);
    return access::make<task<T>>(this);
  }
  std::suspend_always initial_suspend() const noexcept { return {}; }
  tell_listener final_suspend() const noexcept { return {}; }
  void unhandled_exception() noexcept { this->thrown = std::current_exception(); }
};

} // namespace detail

/// A coroutine that can `co_await` operations, which gives their `result`, and other tasks, which
/// gives their value or throws what they threw.
///
/// It starts when it is first awaited, or given to a queue's `run` or `spawn`, and from then on
/// runs only on that queue's thread. Destroying it there ends it where it waits, and so drops its
/// operations.
template <class T = void>
class [[nodiscard]] task {
public:
  using value_type = T;
  using promise_type = detail::task_promise<T>;

  task(task&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  task& operator=(task other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~task() {
    if (state_ != nullptr) state_->coroutine.destroy();
  }

  bool done() const noexcept { return state_ == nullptr || state_->coroutine.done(); }

private:
  friend detail::access;

  explicit task(promise_type* state) : state_(state) {}

  promise_type* state_;
};

namespace detail {

template <class T>
result<T> outcome_of(operation<T>& finished) {
  return take<T>(access::state(finished));
}

template <class T>
T outcome_of(task<T>& finished) {
  task_promise<T>* promise = access::state(finished);
  if (promise == nullptr)
    throw bad_result({errc::invalid_argument, "the task has been moved from"});
  if (!finished.done()) throw bad_result({errc::cancelled, "the task's queue has been destroyed"});
  if (promise->thrown) std::rethrow_exception(promise->thrown);
  if constexpr (!std::is_void_v<T>) {
    if (!promise->value)
      throw bad_result({errc::invalid_argument, "the task's value has been taken"});
    return *std::exchange(promise->value, std::nullopt);
  }
}

} // namespace detail

/// An operation or a task.
template <class Work>
concept awaitable = requires(Work& work) { detail::outcome_of(work); };

namespace detail {

template <class Work>
class lone_race : contender, public race {
public:
  explicit lone_race(Work& awaited)
      : contender(access::state(awaited)),
        race({static_cast<contender*>(this), 1}),
        awaited_(awaited) {}

  auto await_resume() const { return outcome_of(awaited_); }

private:
  Work& awaited_;
};

} // namespace detail

template <awaitable Work>
auto operator co_await(Work&& work) {
  return detail::lone_race<std::remove_reference_t<Work>>(work);
}

} // namespace herald
