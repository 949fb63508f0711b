#pragma once

#include "actors/operations/completion.hpp"
#include "actors/runtime/core.hpp"
#include "memory/cpu/spin_lock.hpp"

namespace herald::actors {

/// Completions on their way to being run, each exactly once, whatever becomes of the runtime.
/// Any thread may add to it. It makes no progress by itself; `event_queue` does that.
class completion_list {
public:
  explicit completion_list(core& runtime, memory::descriptor bell = {})
      : core_(runtime), inbox_(std::move(bell)) {}
  completion_list(const completion_list&) = delete;
  completion_list& operator=(const completion_list&) = delete;
  virtual ~completion_list() = default;

  /// Runs `item` in a batch, and never inside this call.
  void post(completion& item);

  /// Runs `item` once `subject` has settled, or the runtime has halted.
  void watch(operation& subject, completion& item);

  /// True when nothing is waiting, ready or running.
  bool idle() const { return expected_ == 0; }

  /// True while some thread is running completions.
  bool running() const { return running_; }
  bool closing() const { return closing_; }

  /// Runs a batch of those that are ready, unless one is running already. Returns how many.
  std::size_t run_ready() { return has_ready() ? try_run_batch() : 0; }

  /// For a completion that has taken long: the batch that it runs in ends with it.
  void end_batch() { is_batch_over_ = true; }

  /// Runs completions as they come, until `done` or the deadline. Once the runtime has halted, all
  /// of them come at once.
  void run_until(condition done, time_point deadline);

  void drain() {
    run_until([&] { return idle(); }, never);
  }

  /// Cancels every operation that is watched, and runs what is left. That includes whatever those
  /// completions add. If one of them throws, the next call goes on.
  void close();

protected:
  /// The right to run completions, if no other thread has it and this one is not inside one.
  class sole_runner {
  public:
    explicit sole_runner(completion_list& list)
        : list_(list), held_(!list.running_.exchange(true, std::memory_order_acquire)) {}
    sole_runner(const sole_runner&) = delete;
    sole_runner& operator=(const sole_runner&) = delete;
    ~sole_runner() {
      if (held_) list_.running_.store(false, std::memory_order_release);
    }
    explicit operator bool() const { return held_; }

  private:
    completion_list& list_;
    bool held_;
  };

  /// Runs on the thread that adds a completion to an idle list.
  virtual void on_busy() {}

  /// Runs on the runner's thread, before each batch.
  virtual void on_batch() {}

  bool has_ready() const {
    return !inbox_.empty() || has_backlog_.load(std::memory_order_relaxed) ||
           (core_.halted() && !idle());
  }

  /// Needs a `sole_runner`.
  std::size_t run_batch();

  core& core_;
  inbox inbox_;

private:
  [[gnu::noinline]] std::size_t try_run_batch();
  void adopt(completion& item);
  void wait_for(operation& subject, completion& item);
  void take_ready();

  std::atomic<std::size_t> expected_{0};
  std::atomic<bool> running_{false};
  std::atomic<bool> closing_{false};

  memory::spin_lock lock_;    ///< Only users' threads take it.
  chain<completion> waiting_; ///< Those that the request handler has, or has delivered.

  // The runner's.
  completion* backlog_ = nullptr;
  bool is_batch_over_ = false;
  std::atomic<bool> has_backlog_{false};
};

} // namespace herald::actors
