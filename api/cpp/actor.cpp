#include <deque>
#include <mutex>

#include <herald/actor.hpp>

namespace herald {
namespace detail {

class actor_state : public std::enable_shared_from_this<actor_state> {
public:
  actor_state(actor_metrics shown, std::function<void(std::function<void()>)> schedule)
      : shown_(std::move(shown)), schedule_(std::move(schedule)) {}

  void post(std::unique_ptr<actor_message> work) {
    std::unique_lock lock(mutex_);
    mailbox_.push_back(std::move(work));
    shown_.set_mailbox_depth(mailbox_.size());
    if (std::exchange(is_scheduled_, true)) return;
    lock.unlock();
    schedule();
  }

private:
  /// Then others get the executor's thread.
  static constexpr unsigned messages_per_turn = 64;

  void schedule() {
    schedule_([self = shared_from_this()] { self->take_turn(); });
  }

  void take_turn() {
    for (unsigned count = 0; count < messages_per_turn; ++count) {
      const std::unique_ptr<actor_message> work = next();
      if (!work) return;
      const auto start = std::chrono::steady_clock::now();
      try {
        work->run();
      } catch (...) {
        schedule();
        throw;
      }
      shown_.count_turn(std::chrono::steady_clock::now() - start);
    }
    schedule();
  }

  std::unique_ptr<actor_message> next() {
    const std::scoped_lock lock(mutex_);
    is_scheduled_ = !mailbox_.empty();
    if (!is_scheduled_) return nullptr;
    std::unique_ptr<actor_message> work = std::move(mailbox_.front());
    mailbox_.pop_front();
    shown_.set_mailbox_depth(mailbox_.size());
    return work;
  }

  const actor_metrics shown_;
  const std::function<void(std::function<void()>)> schedule_;
  std::mutex mutex_;
  std::deque<std::unique_ptr<actor_message>> mailbox_;
  bool is_scheduled_ = false;
};

} // namespace detail

std::shared_ptr<detail::actor_state> actor::make_state(
    actor_metrics shown, std::function<void(std::function<void()>)> schedule) {
  return std::make_shared<detail::actor_state>(std::move(shown), std::move(schedule));
}

void actor::post(std::unique_ptr<detail::actor_message> work) const {
  state_->post(std::move(work));
}

} // namespace herald
