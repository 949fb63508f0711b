#include "actors/request_handler/notifier.hpp"

namespace herald::actors {

namespace {

void deliver_all(completion* listener) {
  while (listener != nullptr) std::exchange(listener, listener->next)->deliver();
}

} // namespace

void notifier::complete_and_tell(operation& target) {
  forget_deadline(target);
  if (target.reply_to != nullptr) return owner_.send(*target.reply_to, {&target});
  completion* listeners = target.errands == 0 ? std::exchange(target.listeners, nullptr) : nullptr;
  target.done.store(true, std::memory_order_release);
  deliver_all(listeners);
}

void notifier::end_errand(operation& target) {
  const bool last = target.done && target.errands == 1;
  completion* listeners = last ? std::exchange(target.listeners, nullptr) : nullptr;
  --target.errands;
  deliver_all(listeners);
}

void notifier::watch(operation& target, completion& listener) {
  if (target.settled()) return listener.deliver();
  listener.next = std::exchange(target.listeners, &listener);
}

void notifier::recall(operation& target, const completion* listener) {
  completion** place = &target.listeners;
  while (*place != nullptr && *place != listener) place = &(*place)->next;
  if (*place != nullptr) std::exchange(*place, (*place)->next)->deliver();
  end_errand(target);
}

void notifier::set_deadline(operation& target, time_point when) {
  forget_deadline(target);
  if (when == never) return;
  deadlines_.emplace(when, &target);
  target.has_deadline = true;
  target.deadline = when;
  if (when < alarm_at_) set_alarm(when);
}

operation* notifier::take_overdue() {
  alarm_at_ = never;
  if (deadlines_.empty()) return nullptr;
  const auto [when, target] = *deadlines_.begin();
  if (when > alarm_.time.now()) {
    set_alarm(when);
    return nullptr;
  }
  forget_deadline(*target);
  return target;
}

void notifier::forget_deadline(operation& target) {
  if (std::exchange(target.has_deadline, false)) deadlines_.erase({target.deadline, &target});
}

void notifier::set_alarm(time_point when) {
  alarm_at_ = when;
  if (alarm_.time.set_alarm != nullptr) return alarm_.time.set_alarm(alarm_.time.context, when);
  const time_point now = alarm_.time.now();
  alarm_.watches->set_alarm(std::max(when, now) - now);
}

} // namespace herald::actors
