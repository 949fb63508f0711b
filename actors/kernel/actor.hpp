#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "actors/kernel/kernel.hpp"
#include "actors/kernel/turn.hpp"
#include "actors/kernel/turn_sampler.hpp"
#include "memory/cpu/processor.hpp"

namespace herald::actors {

template <class Message>
class port;

/// The control messages that an actor accepts through CAF. Each has an overload of `receive`.
template <class... Messages>
struct control_messages {};

/// From the supervisor. Every actor accepts it, and ends.
struct dismissal {};

/// An actor's CAF side, as its turn holder sees it.
class control_mailbox {
public:
  /// Resumes the CAF actor if it has control messages. Returns false once it has ended.
  virtual bool deliver() = 0;

  /// Ends the CAF actor with an error, which its supervisor hears of.
  virtual void fail(std::string_view reason) = 0;

protected:
  ~control_mailbox() = default;
};

/// What every actor has: a turn, a bounded queue of data messages, and counters.
///
/// A derived class is the actor's private state, with an overload of `handle` for each data
/// message. Only the holder of the turn runs it, and a holder never waits.
class alignas(memory::line_bytes) actor {
public:
  using handler = void (*)(actor& target, const void* message);

  /// A data message in a queue, with the handler that a lender would have run.
  struct mail {
    handler run;
    std::array<void*, 2> body;
  };

  static constexpr int queue_capacity = 256;

  actor(kernel& shared, std::string name);
  actor(const actor&) = delete;
  actor& operator=(const actor&) = delete;
  virtual ~actor();

  const std::string& name() const { return name_; }
  actor_set bit() const { return bit_; }
  void attach(control_mailbox& mailbox) { control_ = &mailbox; }

  // Any thread may call the following.

  /// Runs `work` on this thread, under the turn, if that is free and no mail waits.
  template <class Work>
  bool lend(Work work) {
    return lend_kept(work) || lend_unkept(work);
  }

  /// Its two halves. The second must follow if the first has refused.
  template <class Work>
  bool lend_kept(Work work) {
    if (!turn_.try_enter()) [[unlikely]]
      return false;
    if (try_running(work) && !turn_.try_leave()) [[unlikely]]
      stop_keeping();
    return true;
  }

  template <class Work>
  bool lend_unkept(Work work) {
    if (!take_turn()) return false;
    if (try_running(work)) release_turn();
    return true;
  }

  /// Queues mail, or returns false if the queue is full. `knock` or `schedule` must follow.
  bool push(const mail& item);
  bool has_room() const { return meters_.depth.shared() < queue_capacity; }

  /// Announces work, and does it on this thread if the turn is free.
  void knock();

  /// Announces work, and leaves it to the holder or to the scheduler.
  [[gnu::noinline]] void schedule();

  /// Does the announced work, if there is some and the turn is free.
  bool run();

  bool has_pending() const { return turn_.has_pending(); }

  /// See `turn::recall`.
  void recall_turn() { turn_.recall(); }

  /// Frees the turn, if this thread keeps it.
  void give_up_turn() {
    if (turn_.has_seat()) turn_.give_up();
  }

  /// Schedules `sender` once this actor has caught up, so that it can offer refused work again.
  [[gnu::noinline]] void call_back(const actor& sender);

  /// Has `on_alarm` run, on this thread if the turn is free.
  void ring_alarm() {
    alarm_rang_ = true;
    knock();
  }

  /// Runs under the turn when the supervisor dismisses the actor, or when a handler has thrown.
  virtual void on_stop() noexcept {}

  // Only the holder of this actor's turn may call the following.

  /// Sends a data message from this actor. What the target refuses stays here, in order.
  template <class Message>
  void send(const port<Message>& to, const Message& message) {
    if (!try_lend(to, message)) forward(to.target(), to.wrap(message));
  }

  /// Lends this thread to another actor, unless that would overtake an earlier message.
  template <class Message>
  bool try_lend(const port<Message>& to, const Message& message) {
    return refused_.empty() && to.lend(message);
  }

  /// Comes before a lent message's handler. Returns true if `run_timed` is to run that.
  bool count_lending(bool is_work) {
    return is_work ? lent_sampler_.is_due_at(meters_.lent.advance())
                   : memory::counting && lent_sampler_.is_due(meters_.lent.get());
  }
  [[gnu::noinline]] void run_timed(handler run_handler, const void* message, bool counts);

  /// Counts the work that a routine message has turned out to bring.
  void count_lent(std::uint64_t messages = 1) {
    meters_.lent.add(messages);
    lent_sampler_.skip(messages);
  }

  /// Has `on_alarm` run at `when`, or earlier. That must set the alarm again if it is still needed.
  /// It is only ever brought forward, so deadlines that are met cost no system call.
  void set_alarm(time_point when) {
    if (when >= alarm_at_) return;
    alarm_at_ = when;
    kernel_.alarms.set(static_cast<unsigned>(std::countr_zero(bit_)), when);
  }

  /// Comes before a failure is reported, since memory may be what has run out.
  void free_spare_memory() const { kernel_.spare_memory.drop(); }

  void count_control_message() { meters_.letters.add(); }
  std::uint64_t messages_handled() const {
    return meters_.lent.get() + meters_.mailed.get() + meters_.letters.get();
  }

  void set_unfinished(bool unfinished) {
    if (unfinished_ == unfinished) [[likely]]
      return;
    unfinished_ = unfinished;
    kernel_.unfinished ^= bit_;
  }

  memory::counter add_counter(const memory::metric& what) {
    return kernel_.counters.add("actor", name_, what);
  }

protected:
  /// Runs after queued work, and after `schedule` or a call back.
  virtual void resume() {}
  virtual void on_alarm() {}

  kernel& shared() const { return kernel_; }

  /// Counts a turn that the actor has timed for itself.
  void count_turn(time_point start, time_point end, duration busy) const;

private:
  class mail_queue;

  struct refusal {
    actor* target;
    mail item;
  };

  struct meters {
    explicit meters(actor& owner);

    memory::counter lent;
    memory::counter mailed;
    memory::counter letters;
    memory::counter busy;
    memory::counter longest_turn;
    memory::counter depth; ///< Any thread writes it.
    memory::counter peak_depth;
  };

  /// Returns false if that has ended the actor.
  template <class Work>
  bool try_running(const Work& work) {
    try {
      work();
      return true;
    } catch (const std::exception& failure) {
      fail(failure);
      return false;
    }
  }

  bool take_turn();
  void release_turn();
  [[gnu::noinline]] void stop_keeping();
  void end_sample(turn_sampler& sampler, time_point start, bool worked);
  [[gnu::noinline]] void drain();
  bool work_once();
  [[gnu::noinline]] void forward(actor& target, const mail& item);
  void offer_refused();
  [[gnu::cold, gnu::noinline]] void fail(const std::exception& failure);

  turn turn_;
  std::atomic<actor_set> callers_back_{0};
  bool unfinished_ = false;
  turn_sampler lent_sampler_;
  kernel& kernel_;
  actor_set bit_;
  std::string name_;
  std::unique_ptr<mail_queue> queue_;
  std::deque<refusal> refused_; ///< Bounded by the operations under way, each of which sends few.
  control_mailbox* control_ = nullptr;
  std::atomic<bool> alarm_rang_{false};
  time_point alarm_at_ = never;
  meters meters_;
  turn_sampler queued_sampler_; ///< Apart, since queued work is rarer and takes longer.
};

} // namespace herald::actors
