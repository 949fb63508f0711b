#pragma once

#include <concepts>

#include <herald/detail/state.hpp>

namespace herald {

class completion_queue;

template <class T>
class operation;

/// Cancels an operation from anywhere, at any time. It may outlive the operation.
class canceller {
public:
  canceller() = default;

  template <class T>
  explicit canceller(const operation<T>& target) : state_(detail::access::state(target)) {
    detail::retain(state_);
  }

  canceller(const canceller& other) noexcept : state_(other.state_) { detail::retain(state_); }
  canceller(canceller&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  canceller& operator=(canceller other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~canceller() {
    if (state_ != nullptr) detail::release(state_);
  }

  /// As `operation::cancel`.
  void cancel() const { detail::cancel(state_); }

private:
  template <class T>
  friend class operation;

  explicit canceller(detail::operation_state* retained) : state_(retained) {}

  detail::operation_state* state_ = nullptr;
};

/// Anything that runs functions somewhere, such as a thread pool's or Asio's executor. It must
/// accept a function that can only be moved.
template <class Executor>
concept executor = requires(Executor& target, void (*function)()) { target.execute(function); };

/// The executor that runs a callback right on the runtime's callback thread.
inline constexpr struct background_executor {
  template <class Function>
  void execute(Function function) const {
    function();
  }
} background;

/// Something that is under way, and will give a `result<T>`. It goes on in the background.
///
/// Its result is had in one of three ways: by `wait`, by `then`, or by `co_await` in a `task`.
/// One thread at a time may use it, but any thread may cancel it.
///
/// Destroying it while it is pending detaches it, if a container was moved into it. Otherwise that
/// cancels it, and waits until no peer can touch its buffer.
template <class T = status>
class [[nodiscard]] operation {
public:
  using value_type = T;
  using clock = std::chrono::steady_clock;

  /// An empty operation. It is done, and its result is `errc::invalid_argument`.
  operation() = default;
  operation(operation&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  operation& operator=(operation other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~operation() {
    if (state_ != nullptr) detail::drop(state_);
  }

  /// Makes a step of progress if need be, and says whether `wait` would return at once.
  bool done() { return detail::test(state_); }

  /// Blocks until the operation is done. A `message` or a container is given out only once.
  result<T> wait() { return wait_until(clock::time_point::max()); }

  /// As `wait`, but gives `errc::timed_out` at the deadline. The operation then goes on.
  result<T> wait_until(clock::time_point deadline) {
    if (const result<> waited = detail::wait(state_, deadline); !waited) return waited.error();
    return detail::take<T>(state_);
  }
  result<T> wait_for(clock::duration timeout) { return wait_until(detail::after(timeout)); }

  /// Asks for the operation to end early, and does not block. Either its result is then
  /// `errc::cancelled` and no message has changed hands, or it completes as usual.
  void cancel() { detail::cancel(state_); }

  /// Cancels the operation at a deadline, with the result `errc::timed_out`. This replaces any
  /// earlier deadline.
  operation& expires_at(clock::time_point deadline) & {
    detail::expire(state_, deadline);
    return *this;
  }
  operation expires_at(clock::time_point deadline) && { return std::move(expires_at(deadline)); }
  operation& expires_after(clock::duration delay) & { return expires_at(detail::after(delay)); }
  operation expires_after(clock::duration delay) && { return std::move(expires_after(delay)); }

  /// Gives up the operation, and has `callback(result<T>)` run exactly once, in a poll of
  /// `queue` and never inside this call. A borrowed buffer must last until then. The callback may
  /// call Herald.
  template <std::derived_from<completion_queue> Queue, std::invocable<result<T>> Callback>
  canceller then(Queue& queue, Callback callback) && {
    detail::operation_state* work = state_;
    return canceller(detail::call_back(
        detail::access::state<completion_queue>(queue), work,
        *new detail::one_shot([self = std::move(*this), callback = std::move(callback)]() mutable {
          callback(detail::take<T>(self.state_));
        })));
  }

  /// The same with no queue to poll: the runtime's callback thread passes the callback to `target`.
  template <executor Executor, std::invocable<result<T>> Callback>
  canceller then(Executor target, Callback callback) && {
    canceller handle(*this);
    detail::operation_state* work = state_;
    auto pass_on = [self = std::move(*this), target = std::move(target),
                    callback = std::move(callback)]() mutable {
      target.execute(
          [callback = std::move(callback), outcome = detail::take<T>(self.state_)]() mutable {
            callback(std::move(outcome));
          });
    };
    detail::subscribe_in_background(work, *new detail::one_shot(std::move(pass_on)));
    return handle;
  }

  /// For coroutines that are not a `task`: `co_await work.on(queue)` resumes in a poll of `queue`.
  template <std::derived_from<completion_queue> Queue>
  auto on(Queue& queue) {
    return detail::wakeup<T>(detail::access::state<completion_queue>(queue), state_);
  }

private:
  friend detail::access;

  explicit operation(detail::operation_state* state) : state_(state) {}

  detail::operation_state* state_ = nullptr;
};

} // namespace herald
