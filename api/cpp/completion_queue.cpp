#include "api/cpp/queue_state.hpp"

namespace herald {
namespace detail {

/// Puts off the queue's destruction until it ends.
class queue_state::in_use {
public:
  explicit in_use(queue_state& queue) : queue_(queue) { ++queue_.users_; }
  in_use(const in_use&) = delete;
  in_use& operator=(const in_use&) = delete;
  ~in_use() {
    if (--queue_.users_ == 0 && queue_.abandoned_) [[unlikely]]
      queue_.destroy();
  }

private:
  queue_state& queue_;
};

[[gnu::flatten]] std::size_t queue_state::poll_for_user() {
  if (runtime().inherited()) return 0;
  const in_use guard(*this);
  const std::size_t count = poll();
  runtime().tidy();
  return count;
}

void queue_state::run_until(const std::function<bool()>& done) {
  if (running())
    throw bad_result(
        {errc::invalid_argument, "the queue is being polled, so it cannot be run too"});
  const in_use guard(*this);
  while (!abandoned_ && !done()) {
    if (runtime().inherited()) throw bad_result(stopped_error(runtime()));
    wait_readable();
    poll_for_user();
  }
}

void queue_state::destroy() noexcept {
  if (runtime().inherited()) return;
  abandoned_ = true;
  if (users_ != 0) return;
  ++users_; // For good, since the last callbacks may poll.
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

namespace {

/// A sleep ends by its operation's one deadline, so this tells the two apart.
class sleep final : public attachment {
public:
  explicit sleep(time_point end) : end_(end) {}

  time_point deadline_for(time_point asked) override {
    cut_short_ = asked < end_;
    return std::min(asked, end_);
  }

  std::optional<error> conclude(operation_state& finished) override {
    if (!cut_short_ || !finished.work.expired) return std::nullopt;
    return error(errc::timed_out, "the sleep has expired");
  }

private:
  time_point end_;
  bool cut_short_ = false;
};

} // namespace

operation<void> start_sleep(const std::shared_ptr<communicator_state>& owner, time_point end) {
  auto* started = new operation_state(owner);
  started->work.kind = actors::action::pause;
  started->extra = std::make_unique<sleep>(end);
  if (owner->runtime->inherited()) {
    started->refuse(stopped_error(*owner));
  } else {
    owner->core().start(started->work); // Even if its endpoint has closed.
  }
  return own<void>(started).expires_at(time_point::max());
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
  state_->run_until(done);
}

void completion_queue::spawn(task<> work) {
  post([queue = state_, work = std::move(work)]() mutable {
    if (!queue->closing()) queue->tasks.start(std::move(work));
  });
}

operation<void> completion_queue::async_sleep(std::chrono::steady_clock::duration delay) const {
  return detail::start_sleep(state_->member, detail::after(delay));
}

} // namespace herald
