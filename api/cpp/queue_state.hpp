#pragma once

#include <functional>

#include <herald/completion_queue.hpp>

#include "actors/client/completion/event_queue.hpp"
#include "api/cpp/operation_state.hpp"
#include "api/cpp/task_set.hpp"

namespace herald::detail {

/// A base, so that the runtime outlives the event queue.
struct runtime_member {
  std::shared_ptr<communicator_state> member;
};

/// What lies behind a `completion_queue`.
class queue_state final : public runtime_member, public actors::event_queue {
public:
  /// Throws `std::system_error` if there are no descriptors to be had.
  queue_state(std::shared_ptr<communicator_state> owner, std::function<void()> on_busy)
      : runtime_member{std::move(owner)},
        event_queue(member->core()),
        tasks(this),
        on_busy_(std::move(on_busy)) {}

  runtime_state& runtime() const { return *member->runtime; }

  /// Polls. If a callback has destroyed the queue's handle, this deletes the queue.
  std::size_t poll_for_user();

  /// Returns early if a callback destroys the queue's handle.
  void run_until(const std::function<bool()>& done);

  /// Closes and deletes the queue: now, or at the end of the poll or run that this is called from.
  [[gnu::noinline]] void destroy() noexcept;

  /// Says whether a task may go on at once, when what it awaits is done already. That is rationed,
  /// so that a task which always finds a message waiting still returns to the loop.
  bool may_skip_wait() { return ++skips_ <= max_skips; }

  task_set tasks;

private:
  class in_use;

  static constexpr unsigned max_skips = 128;

  void on_busy() override;
  void on_batch() override { skips_ = 0; }

  const std::function<void()> on_busy_;
  unsigned skips_ = 0;
  std::atomic<unsigned> users_{0};
  bool abandoned_ = false;
};

operation<void> start_sleep(const std::shared_ptr<communicator_state>& owner, time_point end);

} // namespace herald::detail
