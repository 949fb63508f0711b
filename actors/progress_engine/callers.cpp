// What the user's threads do in the progress engine: submit, wait, sleep and leave.

#include <sched.h>

#include "actors/collective/schedule.hpp"
#include "actors/progress_engine/progress_engine.hpp"

namespace herald::actors {
namespace {

/// How many rounds of other actors' work a caller does on its way out, before it rings for help.
constexpr int max_parting_rounds = 16;

constexpr unsigned steps_per_deadline_check = 16;

/// A few microseconds of spinning.
constexpr unsigned steps_of_a_lengthy_wait = 256;

/// A waiter that never gets to sleep is shown all the same, after some milliseconds.
constexpr unsigned steps_per_survey = 1 << 16;

/// How often the survey shows what a program that only polls is waiting for.
constexpr duration poll_survey_interval = std::chrono::milliseconds(100);

} // namespace

void progress_engine::submit_mail(actor& target, const mail& item) {
  while (!target.push(item)) {
    wait(purpose("(full mailbox)"), [&] { return target.has_room(); });
    if (notices().halted) return;
  }
  if (callers_lend()) return target.knock();
  target.schedule();
  hand_over();
}

/// A chore may take long, so the caller stops counting as a waiter for it.
bool progress_engine::wait(const purpose& why, condition done, time_point deadline) {
  for (;;) {
    bool interrupted = false;
    const bool finished = await(why, done, deadline, stamina::sleeps, interrupted);
    if (finished || !interrupted) [[likely]]
      return finished;
    do_chores();
  }
}

bool progress_engine::spin(const purpose& why, condition done) {
  bool interrupted = false;
  return await(why, done, never, stamina::spins, interrupted);
}

bool progress_engine::do_chores() {
  bool any = false;
  while (actors::schedule* plan = notices().halted ? nullptr : notices().chores.take()) {
    plan->run_users_code();
    submit(actors_.collectives.run, {plan, plan->receipt()});
    flush();
    leave();
    any = true;
  }
  return any;
}

bool progress_engine::await(const purpose& why, condition done, time_point deadline, stamina how,
                            bool& interrupted) {
  bool finished = done(); // Once seen, it counts, though another thread may undo it.
  if (!finished) {
    if (callers_lend()) {
      start_spinning(false);
    } else {
      hand_over();
    }
    patience pace(clock_, options_.spin);
    wait_meter::stopwatch watch = waits_.start();
    std::optional<wait_list::entry> listed;
    for (unsigned steps = 1; !notices().halted; ++steps) {
      const bool worked = callers_lend() && step();
      finished = done();
      interrupted = !finished && has_chores();
      if (finished || interrupted) break;
      if (!watch.lengthy &&
          (steps == steps_of_a_lengthy_wait || notices().unfinished != 0 || crowded()))
        waits_.mark_lengthy(watch);
      const bool sleeps = !worked && !idle(pace, callers_lend());
      if (sleeps || steps % steps_per_survey == 0) [[unlikely]] {
        if (how == stamina::spins) break;
        show_wait(listed, why, watch, deadline);
      }
      if (sleeps) sleep(done, deadline);
      if (sleeps || worked) pace.reset();
      const bool check = deadline != never && (sleeps || steps % steps_per_deadline_check == 1);
      if (check && clock_.now() >= deadline) break;
    }
    if (callers_lend()) stop_spinning();
    waits_.stop(watch, why.call());
    if (listed) [[unlikely]] {
      listed.reset();
      if (notices().waits.has_blocked()) ask_for_survey(); // The last one shows this caller too.
    }
  }
  flush();
  leave();
  return finished || done();
}

bool progress_engine::survey_is_stale() const {
  return actors_.requests.survey.target().messages_handled() != notices().waits.surveyed_activity;
}

void progress_engine::ask_for_survey() {
  actors_.metrics.surveyor->schedule();
  if (!callers_lend()) hand_over();
}

void progress_engine::show_wait(std::optional<wait_list::entry>& listed, const purpose& why,
                                wait_meter::stopwatch& watch, time_point deadline) {
  waits_.mark_lengthy(watch);
  if (!listed)
    listed.emplace(notices().waits, why, watch.since, deadline != never ? waiter_entry::timed : 0);
  ask_for_survey();
}

/// The purpose lives only as long as this call, so the survey has to be waited for. That takes a
/// thread switch at most.
void progress_engine::show_poll(const purpose& why) {
  const time_point now = clock_.now();
  next_poll_shown_.store(now + poll_survey_interval, std::memory_order_relaxed);
  const wait_list::entry listed(notices().waits, why, now, waiter_entry::polling);
  ask_for_survey();
  leave();
  wait(
      purpose(why.call()), [&] { return listed.surveyed.load(); }, now + poll_survey_interval);
}

void progress_engine::poll(const purpose& why) {
  if (options_.mode == progress_mode::manual) look_if_due();
  caller_polled_.store(true, std::memory_order_relaxed);
  const bool worked = callers_lend() && step();
  leave();
  if ((has_chores() && do_chores()) || worked) return;
  if (why.has_subject() && clock_.roughly_now() >= next_poll_shown_.load(std::memory_order_relaxed))
    show_poll(why);
  // A program that polls in a loop is spinning, and the others need the processor.
  if (crowded()) ::sched_yield();
}

bool progress_engine::visit(condition done, duration linger) {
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
  return (has_chores() && do_chores()) || worked;
}

void progress_engine::start_listening() {
  ++notices().listeners;
  schedule_transports();
  ask_for_survey();
  leave();
}

void progress_engine::start_spinning(bool doorbells_may_be_armed) {
  board& shared = notices();
  ++shared.spinners;
  if (shared.background_waiting) [[unlikely]] {
    shared.background_waiting = false; // This thread takes over.
    doorbells_may_be_armed = true;
  }
  if (doorbells_may_be_armed || shared.sleepers != 0) [[unlikely]]
    schedule_transports();
}

void progress_engine::stop_spinning() {
  --notices().spinners;
  if (notices().doorbells_wanted()) [[unlikely]]
    schedule_transports();
}

void progress_engine::sleep(condition done, time_point deadline) {
  std::optional<duration> timeout;
  if (deadline != never) timeout = std::max(deadline - clock_.now(), duration::zero());
  // Other threads test a sleeper's condition, and only this one can tell if a chore is for it.
  const std::uint64_t chores_seen = notices().chores.posted();
  if (has_chores()) return;
  const auto has_cause = [&] { return done() || notices().chores.posted() != chores_seen; };
  sleepers::bed bed(sleepers_, has_cause);
  if (!callers_lend()) return bed.park(timeout);

  // A keeper has no fence between completing an operation and looking for sleepers.
  notices().for_each(notices().everybody(), [](actor& each) { each.recall_turn(); });

  // The transports arm, and then look once more. If they find anything, they stay ready.
  stop_spinning();
  run_ready();
  wake_sleepers(sleepers::whom::finished);
  const auto keep_watch = [&] {
    if (!bed.begin_watch()) return;
    const bool has_background = options_.mode == progress_mode::automatic;
    if (has_background) watches_.mute_background(true);

    const std::span<const watch_set::event> events = watches_.collect(timeout);
    bed.end_watch();
    if (has_background) watches_.mute_background(false);
    dispatch(events);
  };
  if (notices().ready == 0 && !lend(keep_watch)) bed.park(timeout);
  start_spinning(true);
}

void progress_engine::hand_over() {
  board& shared = notices();
  if (!callers_lend()) {
    if (shared.ready != 0 && background_asleep_ && background_asleep_.exchange(false))
      watches_.ring();
    return wake_sleepers(sleepers::whom::finished);
  }
  // This thread may have outdated what a sleeper wrote down, and may never be back.
  const bool owes_survey = shared.waits.has_blocked() && survey_is_stale();
  if (owes_survey && options_.mode == progress_mode::manual) ask_for_survey();
  for (int round = 0; round < max_parting_rounds && shared.ready != 0; ++round) run_ready();
  if (shared.ready != 0 && shared.spinners == 0) watches_.ring();
  wake_sleepers(shared.spinners == 0 ? sleepers::whom::finished_and_a_watcher
                                     : sleepers::whom::finished);
  const bool attended = shared.spinners != 0 || shared.doorbells_wanted();
  if (options_.mode == progress_mode::automatic &&
      (owes_survey || (shared.unfinished != 0 && !attended)))
    set_takeover_timer();
}

} // namespace herald::actors
