// What the user's threads do in the scheduler: submit, wait, sleep and leave.

#include <sched.h>

#include "actors/progress/scheduler.hpp"

namespace herald::actors {
namespace {

/// How many rounds of other actors' work a caller does on its way out, before it rings for help.
constexpr int max_parting_rounds = 16;

constexpr unsigned steps_per_deadline_check = 16;
constexpr unsigned spins_per_poll = 16;

/// A few microseconds of spinning.
constexpr unsigned steps_of_a_lengthy_wait = 256;

/// A waiter that never gets to sleep is shown all the same, after some milliseconds.
constexpr unsigned steps_per_snapshot = 1 << 16;

/// How often the wait snapshot shows what a program that only polls is waiting for.
constexpr duration poll_snapshot_interval = std::chrono::milliseconds(100);

/// An idle step can complete a sleeper's operation only by way of mail, which is rare.
constexpr unsigned idle_steps_per_wake_check = 16;

constexpr duration shortest_nap = std::chrono::milliseconds(1);
constexpr duration longest_nap = std::chrono::milliseconds(20);

} // namespace

void scheduler::submit_mail(actor& target, const actor::mail& item) {
  while (!target.push(item)) {
    wait(purpose("(full mailbox)"), [&] { return target.has_room(); });
    if (kernel_.halted) return;
  }
  if (callers_lend()) return target.knock();
  target.schedule();
  hand_over();
}

/// The user's code may take long, so the caller stops counting as a waiter for it.
bool scheduler::wait(const purpose& why, condition done, time_point deadline) {
  for (;;) {
    bool interrupted = false;
    const bool finished = await(why, done, deadline, stamina::sleeps, interrupted);
    if (finished || !interrupted) [[likely]]
      return finished;
    run_user_steps();
  }
}

/// On a crowded host one yield mostly lets all the others come. Whatever this thread touches around
/// it has left the caches by then, so it polls only if that was not enough, and now and then.
bool scheduler::ends_after_a_yield(const purpose& why, condition done) {
  const unsigned count = spins_.load(std::memory_order_relaxed) + 1;
  spins_.store(count, std::memory_order_relaxed); // A lost count does no harm.
  if (count % spins_per_poll == 0 || (kernel_.unfinished | kernel_.holding) != 0) return false;
  const time_point start = clock_.now();
  if (!yields_.allows(start)) return false;
  ::sched_yield();
  const time_point end = clock_.now();
  yields_.note_yield(start, end);
  if (!done()) return false;
  waits_.record({start, true}, end, why.call());
  leave();
  return true;
}

bool scheduler::spin(const purpose& why, condition done) {
  if (crowded() && options_.spin != duration::zero() && ends_after_a_yield(why, done)) return true;
  bool interrupted = false;
  return await(why, done, never, stamina::spins, interrupted);
}

void scheduler::sleep_until(const purpose& why, condition done, bool naps) {
  bool interrupted = false;
  if (!await(why, done, never, naps ? stamina::naps : stamina::sleeps_at_once, interrupted))
    run_user_steps();
}

/// A nap delays the waiter by a small part of the time that it has waited already.
time_point scheduler::end_of_nap(time_point waiting_since) const {
  const time_point now = clock_.now();
  return now + std::clamp((now - waiting_since) / 16, shortest_nap, longest_nap);
}

bool scheduler::run_user_steps() {
  bool any = false;
  while (const user_step* step = kernel_.halted ? nullptr : user_steps_.take()) {
    step->run(step->subject);
    submit_mail(*step->owner, actor::mail(step->sequel));
    flush();
    leave();
    any = true;
  }
  return any;
}

bool scheduler::await(const purpose& why, condition done, time_point deadline, stamina how,
                      bool& interrupted) {
  bool finished = done(); // Once seen, it counts, though another thread may undo it.
  if (!finished) {
    if (callers_lend()) {
      start_spinning(false);
    } else {
      hand_over();
    }
    backoff pace(clock_, options_.spin, long_spins_.allowance());
    if (how >= stamina::sleeps_at_once) pace.exhaust();
    wait_meter::stopwatch watch = waits_.start();
    std::optional<wait_list::entry> listed;
    for (unsigned steps = 1; !kernel_.halted; ++steps) {
      const bool worked = callers_lend() && run_and_poll();
      finished = done();
      interrupted = !finished && has_user_steps();
      if (finished || interrupted) break;
      if (callers_lend() && (worked || crowded() || steps % idle_steps_per_wake_check == 0))
        wake_sleepers(sleepers::whom::finished);
      if (!watch.lengthy &&
          (steps == steps_of_a_lengthy_wait || (worked && kernel_.unfinished != 0) || crowded()))
        waits_.mark_lengthy(watch);
      const bool sleeps = !worked && !idle(pace, callers_lend());
      if (sleeps || (steps % steps_per_snapshot == 0 && !pace.spins_long())) [[unlikely]] {
        if (pace.spins_long()) long_spins_.note_vain_spin();
        if (how == stamina::spins) break;
        show_wait(listed, why, watch, deadline);
      }
      if (sleeps)
        sleep(done, watch.since, how == stamina::naps ? end_of_nap(watch.since) : deadline);
      if (worked || (sleeps && how != stamina::naps)) pace.reset();
      // One that has slept already leaves the polling to another, and would only be in its way.
      if (listed && kernel_.spinners > 1) [[unlikely]]
        pace.exhaust();
      const bool check = deadline != never && (sleeps || steps % steps_per_deadline_check == 1);
      if (check && clock_.now() >= deadline) break;
    }
    if (takeover_.note_wait(callers_lend())) wake_peers(true);
    if (kernel_.sleepers != 0) [[unlikely]]
      note_wait_beside_sleepers();
    if (callers_lend()) stop_spinning();
    const duration length = waits_.stop(watch, why.call());
    if (watch.lengthy && finished) long_spins_.note_wait(length);
    if (listed) [[unlikely]] {
      listed.reset();
      if (wait_list_.has_blocked()) ask_for_snapshot(); // The last one shows this caller too.
    }
  }
  flush();
  leave();
  return finished || done();
}

bool scheduler::snapshot_is_stale() const {
  std::uint64_t activity = 0;
  kernel_.for_each(roles_.matchers,
                   [&](const actor& each) { activity += each.messages_handled(); });
  return activity != wait_list_.shown_activity;
}

void scheduler::ask_for_snapshot() {
  roles_.snapshot_taker->schedule();
  if (!callers_lend()) hand_over();
}

void scheduler::show_wait(std::optional<wait_list::entry>& listed, const purpose& why,
                          wait_meter::stopwatch& watch, time_point deadline) {
  waits_.mark_lengthy(watch);
  if (!listed)
    listed.emplace(wait_list_, why, watch.since, deadline != never ? waiter_entry::timed : 0);
  ask_for_snapshot();
}

/// The purpose lives only as long as this call, so the wait snapshot has to be waited for. That
/// takes a thread switch at most.
void scheduler::show_poll(const purpose& why) {
  const time_point now = clock_.now();
  next_poll_shown_.store(now + poll_snapshot_interval, std::memory_order_relaxed);
  const wait_list::entry listed(wait_list_, why, now, waiter_entry::polling);
  ask_for_snapshot();
  leave();
  wait(purpose(why.call()), [&] { return listed.is_shown.load(); }, now + poll_snapshot_interval);
}

void scheduler::poll(const purpose& why) {
  if (options_.mode == progress_mode::manual) look_if_due();
  caller_polled_.store(true, std::memory_order_relaxed);
  const bool worked = callers_lend() && step();
  leave();
  if ((has_user_steps() && run_user_steps()) || worked) return;
  if (why.has_subject() && clock_.roughly_now() >= next_poll_shown_.load(std::memory_order_relaxed))
    show_poll(why);
  // A program that polls in a loop is spinning, and the others need the processor.
  if (crowded()) ::sched_yield();
}

bool scheduler::visit(condition done, duration linger) {
  caller_polled_.store(true, std::memory_order_relaxed);
  if (callers_lend()) start_spinning(false);
  bool worked = false;
  time_point until = never;
  for (unsigned steps = 1;; ++steps, memory::relax()) {
    worked = callers_lend() && step();
    if (worked || done()) break;
    if (crowded()) {
      try_yield();
      break;
    }
    if (linger == duration::zero()) break;
    if (steps % steps_per_deadline_check != 0) continue;
    const time_point now = clock_.now();
    until = std::min(until, now + linger);
    if (now >= until) break;
  }
  if (callers_lend()) stop_spinning();
  leave();
  return (has_user_steps() && run_user_steps()) || worked;
}

void scheduler::start_listening() {
  ++kernel_.listeners;
  schedule_transports();
  ask_for_snapshot();
  leave();
}

void scheduler::start_spinning(bool doorbells_may_be_armed) {
  ++kernel_.spinners;
  if (kernel_.background_waiting) [[unlikely]] {
    kernel_.background_waiting = false; // This thread takes over.
    doorbells_may_be_armed = true;
  }
  if (doorbells_may_be_armed || (kernel_.sleepers != 0 && !kernel_.expects_caller)) [[unlikely]]
    schedule_transports();
}

void scheduler::stop_spinning() {
  --kernel_.spinners;
  if (kernel_.doorbells_wanted()) [[unlikely]]
    schedule_transports();
}

/// Arming the doorbells between two waits would have peers ring for most messages.
void scheduler::note_wait_beside_sleepers() {
  if (!streaks_.count_wait() || options_.mode != progress_mode::automatic) return;
  const bool is_expected = streaks_.expects_caller(clock_.now());
  kernel_.expects_caller = is_expected;
  if (is_expected) takeover_.set();
}

void scheduler::sleep(condition done, time_point since, time_point deadline) {
  streaks_.note_sleeper(since);
  kernel_.expects_caller = false;
  std::optional<duration> timeout;
  if (deadline != never) timeout = std::max(deadline - clock_.now(), duration::zero());
  // Other threads test a sleeper's condition, and only this one can tell if a step is for it.
  const std::uint64_t steps_seen = user_steps_.posted();
  if (has_user_steps()) return;
  const auto has_cause = [&] { return done() || user_steps_.posted() != steps_seen; };
  sleepers::slot slot(sleepers_, has_cause);
  if (!callers_lend()) return slot.park(timeout);

  // A keeper has no fence between completing an operation and looking for sleepers.
  kernel_.for_each(kernel_.everybody(), [](actor& each) { each.recall_turn(); });

  // The transports arm, and then look once more. If they find anything, they stay ready.
  stop_spinning();
  run_ready();
  wake_sleepers(sleepers::whom::finished);
  if (kernel_.ready == 0 && !roles_.block.lend({&slot, timeout})) slot.park(timeout);
  start_spinning(true);
}

void scheduler::hand_over() {
  if (!callers_lend()) {
    if (kernel_.ready != 0 && background_asleep_ && background_asleep_.exchange(false))
      watches_.ring();
    return wake_sleepers(sleepers::whom::finished);
  }
  // This thread may have outdated what a sleeper wrote down, and may never be back.
  const bool owes_snapshot = wait_list_.has_blocked() && snapshot_is_stale();
  if (owes_snapshot && options_.mode == progress_mode::manual) ask_for_snapshot();
  for (int round = 0; round < max_parting_rounds && kernel_.ready != 0; ++round) run_ready();
  if (kernel_.ready != 0 && kernel_.spinners == 0) watches_.ring();
  wake_sleepers(kernel_.spinners == 0 ? sleepers::whom::finished_and_a_watcher
                                      : sleepers::whom::finished);
  const bool attended = kernel_.spinners != 0 || kernel_.doorbells_wanted();
  if (options_.mode == progress_mode::automatic &&
      (owes_snapshot || (kernel_.unfinished != 0 && !attended)))
    takeover_.set();
}

} // namespace herald::actors
