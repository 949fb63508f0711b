#include "api/cpp/queue_state.hpp"

namespace herald {
namespace detail {

[[gnu::flatten]] std::size_t queue_state::poll_for_user() {
  if (runtime().inherited()) return 0;
  struct afterwards {
    queue_state& queue;
    ~afterwards() {
      if (queue.abandoned_) [[unlikely]]
        queue.destroy();
    }
  } const guard{*this};
  const std::size_t count = poll();
  runtime().tidy();
  return count;
}

void queue_state::destroy() noexcept {
  if (runtime().inherited()) return;
  abandoned_ = running();
  if (abandoned_) return;
  tasks.clear();
  while (!idle()) {
    try {
      close();
    } catch (...) {
      runtime().warn_of_exception("a callback threw while its queue was closing");
    }
  }
  delete this;
}

void queue_state::on_busy() {
  event_queue::on_busy();
  if (on_busy_) on_busy_();
}

} // namespace detail

completion_queue::completion_queue(const communicator& member, std::function<void()> on_busy) {
  const std::shared_ptr<detail::communicator_state>& owner = detail::access::state(member);
  if (owner->runtime->inherited()) throw bad_result(stopped_error(*owner->runtime));
  try {
    state_ = new detail::queue_state(owner, std::move(on_busy));
  } catch (const std::system_error& failure) {
    throw bad_result({errc::no_resources, failure.what()});
  }
}

result<completion_queue> completion_queue::open(const communicator& member) {
  try {
    return completion_queue(member, {});
  } catch (const bad_result& failure) {
    return error(failure.code(), failure.what());
  }
}

completion_queue::~completion_queue() {
  if (state_ != nullptr) state_->destroy();
}

int completion_queue::fd() const noexcept {
  return state_->fd();
}

std::size_t completion_queue::poll() {
  return state_->poll_for_user();
}

bool completion_queue::idle() const noexcept {
  return state_->idle();
}

void completion_queue::run_until(const std::function<bool()>& done) {
  if (state_->runtime().inherited()) throw bad_result(stopped_error(state_->runtime()));
  if (state_->running()) {
    throw bad_result(
        {errc::invalid_argument, "the queue is being polled, so it cannot be run too"});
  }
  while (!done()) {
    state_->wait_readable();
    poll();
  }
}

void completion_queue::spawn(task<> work) {
  post([queue = state_, work = std::move(work)]() mutable {
    if (!queue->closing()) queue->tasks.start(std::move(work));
  });
}

operation<void> completion_queue::async_sleep(std::chrono::steady_clock::duration delay) const {
  auto* started = new detail::operation_state(state_->member);
  started->work.kind = actors::action::pause;
  started->start();
  return detail::own<void>(started).expires_after(delay);
}

} // namespace herald
