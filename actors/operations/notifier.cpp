#include "actors/operations/notifier.hpp"

#include "actors/operations/completion.hpp"

namespace herald::actors {

void notifier::complete_and_tell(operation& target) {
  forget_deadline(target);
  if (target.reply_to != nullptr) return owner_.send(*target.reply_to, {&target});
  completion* listeners = target.commands == 0 ? std::exchange(target.listeners, nullptr) : nullptr;
  target.done.store(true, std::memory_order_release);
  completion::deliver_all(listeners);
}

void notifier::end_command(operation& target) {
  const bool last = target.done && target.commands == 1;
  completion* listeners = last ? std::exchange(target.listeners, nullptr) : nullptr;
  --target.commands;
  completion::deliver_all(listeners);
}

void notifier::watch(operation& target, completion& listener) {
  if (target.settled()) return listener.deliver();
  listener.next = std::exchange(target.listeners, &listener);
}

void notifier::recall(operation& target, const completion* listener) {
  completion::deliver_all(completion::unlink(target.listeners, listener));
  end_command(target);
}

void notifier::set_deadline(operation& target, time_point when) {
  forget_deadline(target);
  if (when == never) return;
  deadlines_.emplace(when, &target);
  target.has_deadline = true;
  target.deadline = when;
  owner_.set_alarm(when);
}

operation* notifier::take_overdue(time_point now) {
  if (deadlines_.empty()) return nullptr;
  const auto [when, target] = *deadlines_.begin();
  if (when > now) {
    owner_.set_alarm(when);
    return nullptr;
  }
  forget_deadline(*target);
  return target;
}

void notifier::forget_deadline(operation& target) {
  if (std::exchange(target.has_deadline, false)) deadlines_.erase({target.deadline, &target});
}

} // namespace herald::actors
