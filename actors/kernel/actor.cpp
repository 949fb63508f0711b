#include "actors/kernel/actor.hpp"

#include <mutex>
#include <optional>

#include <boost/lockfree/queue.hpp>

#include "memory/cpu/spin_lock.hpp"

namespace herald::actors {
namespace {

/// How often a holder goes back for more before it leaves the rest to the scheduler. It has
/// its own business to return to.
constexpr int max_rounds = 4;

} // namespace

/// Most actors never get mail. So the queue's memory is there from the start, but is first touched
/// by the first push.
class actor::mail_queue {
public:
  mail_queue() {} // A defaulted one would zero the memory.

  bool push(const mail& item) {
    if (!is_made_.load(std::memory_order_acquire)) [[unlikely]]
      make();
    return items_->bounded_push(item);
  }

  bool pop(mail& item) { return is_made_ && items_->pop(item); }

private:
  void make() {
    const std::scoped_lock lock(making_); // std::call_once would make a system call.
    if (!items_) items_.emplace();
    is_made_ = true;
  }

  std::atomic<bool> is_made_{false};
  memory::spin_lock making_;
  std::optional<boost::lockfree::queue<mail, boost::lockfree::capacity<queue_capacity>>> items_;
};

actor::meters::meters(actor& owner)
    : lent(owner.add_counter(
          {"lent_messages", "Messages that it handled at once, on their sender's thread."})),
      mailed(owner.add_counter({"mailed_messages", "Messages that it took from its mailbox."})),
      letters(owner.add_counter({"letters", "Control messages that it got as CAF mail."})),
      busy(owner.add_counter({"busy_seconds", "How long it has worked, estimated from samples."})),
      longest_turn(
          owner.add_counter({"longest_turn_seconds", "The longest of the turns that were timed.",
                             memory::metric_kind::peak})),
      depth(owner.add_counter(
          {"mailbox_depth", "Messages in its mailbox.", memory::metric_kind::level})),
      peak_depth(owner.add_counter(
          {"mailbox_peak", "The most that its mailbox has held.", memory::metric_kind::peak})) {}

actor::actor(kernel& shared, std::string name)
    : kernel_(shared),
      bit_(shared.enter(*this)),
      name_(std::move(name)),
      queue_(std::make_unique<mail_queue>()),
      meters_(*this) {}

actor::~actor() = default;

bool actor::push(const mail& item) {
  // Counted first, so that the depth never reads below zero.
  const std::uint64_t depth = ++meters_.depth.shared();
  if (!queue_->push(item)) {
    --meters_.depth.shared();
    return false;
  }
  meters_.peak_depth.raise_to(std::min<std::uint64_t>(depth, queue_capacity));
  return true;
}

void actor::knock() {
  turn_.mark_pending();
  run();
}

void actor::schedule() {
  turn_.mark_pending();
  kernel_.ready |= bit_;
}

bool actor::run() {
  if (!turn_.try_take_pending()) return false;
  drain();
  return true;
}

void actor::call_back(const actor& sender) {
  callers_back_ |= sender.bit_;
  knock();
}

bool actor::take_turn() {
  if (turn_.has_seat()) [[unlikely]]
    stop_keeping();
  return turn_.try_take();
}

void actor::release_turn() {
  if ((kernel_.turns_may_be_kept && turn_.try_keep()) || turn_.try_release()) return;
  turn_.clear_pending();
  drain();
}

void actor::stop_keeping() {
  turn_.give_up();
  run();
}

void actor::run_timed(handler run_handler, const void* message, bool counts) {
  const std::uint64_t before = meters_.lent.get();
  const time_point start = kernel_.time.now();
  run_handler(*this, message);
  end_sample(lent_sampler_, start, counts || meters_.lent.get() != before);
}

void actor::end_sample(turn_sampler& sampler, time_point start, bool worked) {
  const time_point end = kernel_.time.now();
  const duration busy = sampler.account(start, end, kernel_.events.traces_turns());
  if (worked) count_turn(start, end, busy);
}

void actor::count_turn(time_point start, time_point end, duration busy) const {
  meters_.busy.add(static_cast<std::uint64_t>(nanoseconds_of(busy)));
  meters_.longest_turn.raise_to(static_cast<std::uint64_t>(nanoseconds_of(end - start)));
  if (kernel_.events.traces_turns()) kernel_.events.trace(event::kind::turn, name_, start, end);
}

// An actor that has ended keeps its turn for good, so nothing runs it again.
void actor::drain() {
  for (int round = 1;; ++round) {
    const time_point start = queued_sampler_.is_due() ? kernel_.time.now() : never;
    try {
      if (!work_once()) return;
    } catch (const std::exception& failure) {
      return fail(failure);
    }
    if (start != never) end_sample(queued_sampler_, start, true);
    if (turn_.try_release()) return;
    if (round == max_rounds) break;
    turn_.clear_pending();
  }
  turn_.release_pending();
  kernel_.ready |= bit_;
}

bool actor::work_once() {
  offer_refused();
  int handled = 0;
  for (mail item{}; handled < queue_capacity && queue_->pop(item); ++handled) {
    --meters_.depth.shared();
    meters_.mailed.add();
    item.run(*this, item.body.data());
  }
  if (handled == queue_capacity) turn_.mark_pending();
  if (control_ != nullptr && !control_->deliver()) return false;
  if (alarm_rang_ && alarm_rang_.exchange(false)) {
    alarm_at_ = never;
    on_alarm();
  }
  resume();
  if (callers_back_ != 0) {
    kernel_.for_each(callers_back_.exchange(0), [](actor& sender) { sender.schedule(); });
  }
  return true;
}

void actor::forward(actor& target, const mail& item) {
  refused_.push_back({&target, item});
  if (refused_.size() == 1) offer_refused();
}

void actor::offer_refused() {
  while (!refused_.empty()) {
    actor& target = *refused_.front().target;
    if (!target.push(refused_.front().item)) return target.call_back(*this);
    refused_.pop_front();
    target.knock();
  }
}

void actor::fail(const std::exception& failure) {
  free_spare_memory();
  on_stop();
  try {
    if (control_ != nullptr) control_->fail(failure.what());
  } catch (const std::bad_alloc&) {
    kernel_.halted = true; // The supervisor cannot be told.
  }
}

} // namespace herald::actors
