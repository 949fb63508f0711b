#pragma once

#include <functional>

#include <herald/communicator.hpp>
#include <herald/task.hpp>

namespace herald {

/// Where callbacks, tasks and request handlers run: on the thread that calls `poll`.
///
/// An event loop waits until `fd` is readable, calls `poll`, and repeats. A program with no loop of
/// its own calls `run`. Any thread may add work, but one at a time polls: that is the queue's
/// thread.
class HERALD_API completion_queue {
public:
  /// Makes a queue for the operations of `member`'s runtime, on whichever communicator.
  static result<completion_queue> open(const communicator& member);

  /// A queue that has been moved from may only be assigned to or destroyed.
  completion_queue(completion_queue&& other) noexcept
      : state_(std::exchange(other.state_, nullptr)) {}
  completion_queue& operator=(completion_queue other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }

  /// Destroys the spawned tasks, cancels the operations that have callbacks here, and runs those.
  ~completion_queue();

  /// Readable whenever `poll` has something to do, and for `HERALD_HOT_PERIOD` after it had. It
  /// suits level-triggered epoll, poll and select. Never read or close it.
  int fd() const noexcept;

  /// Makes a bounded step of progress, runs a bounded number of callbacks, and returns how many.
  /// It never blocks. What a callback or a spawned task throws comes out here, and the rest run in
  /// later polls. It does nothing while another `poll` of this queue is running.
  std::size_t poll();

  /// True when no callback, task or server waits here.
  bool idle() const noexcept;

  /// Polls, and sleeps between polls, until `done()`. Inside a poll it throws `bad_result`.
  void run_until(const std::function<bool()>& done);

  /// The same, until the queue is idle.
  void run() {
    run_until([this] { return idle(); });
  }

  /// The same, until `work` has ended. Returns its value, or throws what it threw.
  template <class T>
  T run(task<T> work) {
    run_until([&] {
      detail::start(detail::access::state(work), state_);
      return work.done();
    });
    return detail::outcome_of(work);
  }

  /// Starts `work` in a poll, and keeps it until it ends.
  void spawn(task<> work);

  /// Calls `function` in a poll, and never inside this call.
  template <std::invocable Function>
  void post(Function function) {
    detail::subscribe(state_, nullptr, *new detail::one_shot(std::move(function)));
  }

  /// An operation that succeeds after `delay`.
  operation<void> async_sleep(std::chrono::steady_clock::duration delay) const;

protected:
  /// For adapters to other loops. `on_busy` runs on any thread that ends the queue's idleness.
  /// Throws `bad_result` on failure.
  completion_queue(const communicator& member, std::function<void()> on_busy);

private:
  friend detail::access;

  detail::queue_state* state_;
};

} // namespace herald
