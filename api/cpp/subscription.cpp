// Waking callbacks and coroutines when their operations are done.

#include "api/cpp/queue_state.hpp"

namespace herald::detail {

/// Stands in the queue for a waiter, which may go away first.
class subscription final : public actors::completion, public recycled {
public:
  /// Takes over the reference `held`, which keeps the operation alive if the waiter goes.
  subscription(operation_state* held, waiter& listener) : held_(held), listener_(&listener) {
    listener.link = this;
  }

  bool wanted() const override { return listener_ != nullptr; }

  [[gnu::noinline]] void forget_listener() {
    listener_ = nullptr;
    if (held_ != nullptr && !held_->over()) held_->core().recall(held_->work, *this);
  }

  [[gnu::flatten]] void run() override {
    const std::unique_ptr<subscription> self(this); // Afterwards, since the waiter is in a hurry.
    if (listener_ == nullptr) return;
    listener_->link = nullptr;
    listener_->wake(*listener_);
  }

  ~subscription() override {
    if (held_ != nullptr) release(held_);
  }

private:
  operation_state* held_;
  waiter* listener_;
};

namespace {

void enqueue(queue_state& queue, operation_state* work, subscription& item) {
  if (work == nullptr) return queue.post(item);
  if (&work->runtime() == &queue.runtime()) [[likely]]
    return queue.watch(work->work, item);
  if (!work->over())
    work->abort(errc::invalid_argument, "the operation and the queue belong to different runtimes");
  queue.post(item);
}

} // namespace

[[gnu::flatten]] void subscribe(queue_state* queue, operation_state* work, waiter& listener) {
  if (queue->runtime().inherited()) return;
  retain(work);
  enqueue(*queue, work, *new subscription(work, listener));
}

[[gnu::flatten]] operation_state* call_back(queue_state* queue, operation_state* work,
                                            waiter& listener) {
  if (queue->runtime().inherited()) return nullptr;
  operation_state* pending = work != nullptr && !work->work.done ? work : nullptr;
  retain(pending);
  enqueue(*queue, work, *new subscription(nullptr, listener));
  return pending;
}

void subscribe_in_background(operation_state* work, waiter& listener) {
  if (work == nullptr || work->runtime().inherited()) return listener.wake(listener);
  const std::shared_ptr<communicator_state> member = work->owner;
  if (!member->runtime->callbacks.subscribe(member, *work, listener)) listener.wake(listener);
}

void unsubscribe(waiter& listener) noexcept {
  if (listener.link != nullptr) std::exchange(listener.link, nullptr)->forget_listener();
}

namespace {

bool is_done(const contender& entry) {
  if (entry.task != nullptr) return entry.task->coroutine.done();
  return entry.work == nullptr || entry.work->work.settled();
}

} // namespace

[[gnu::flatten]] bool race::enter(const task_state& waiting) {
  for (contender& each : field_) {
    start(each.task, waiting.queue);
    each.owner = this;
    each.wake = [](waiter& first) __attribute__((flatten)) {
      auto& entry = static_cast<contender&>(first);
      race& self = *entry.owner;
      self.winner_ = static_cast<std::size_t>(&entry - self.field_.data());
      self.withdraw();
      std::exchange(self.suspended_, nullptr).resume();
    };
  }
  const auto finished = std::ranges::find_if(field_, is_done);
  winner_ = static_cast<std::size_t>(finished - field_.begin());
  if (finished != field_.end() && waiting.queue->may_skip_wait()) return false;

  suspended_ = waiting.coroutine;
  if (finished != field_.end()) {
    subscribe(waiting.queue, nullptr, *finished);
    return true;
  }
  for (contender& each : field_) {
    if (each.task != nullptr) {
      each.next = std::exchange(each.task->listeners, &each);
    } else {
      subscribe(waiting.queue, each.work, each);
    }
  }
  return true;
}

/// Whoever is resumed may destroy the task, so only a sole listener is resumed from here.
void announce_end(task_state& ended) noexcept {
  contender* listener = std::exchange(ended.listeners, nullptr);
  if (listener != nullptr && listener->next == nullptr) return listener->wake(*listener);
  for (; listener != nullptr; listener = listener->next) subscribe(ended.queue, nullptr, *listener);
}

void race::withdraw() noexcept {
  for (contender& each : field_) {
    unsubscribe(each);
    if (each.task == nullptr) continue;
    contender** place = &each.task->listeners;
    while (*place != nullptr && *place != &each) place = &(*place)->next;
    if (*place != nullptr) *place = each.next;
  }
}

} // namespace herald::detail
