// What the user's threads do in the progress engine: submit, wait, sleep and leave.

#include <sched.h>

#include "actors/progress_engine/progress_engine.hpp"

namespace herald::actors {
namespace {

/// How many rounds of other actors' work a caller does on its way out, before it rings for help.
constexpr int max_parting_rounds = 16;

constexpr unsigned steps_per_deadline_check = 16;

} // namespace

void progress_engine::submit_mail(actor& target, const mail& item) {
  while (!target.push(item)) {
    wait([&] { return target.has_room(); });
    if (notices().halted) return;
  }
  if (callers_lend()) return target.knock();
  target.schedule();
  hand_over();
}

bool progress_engine::wait(condition done, time_point deadline) {
  bool finished = done(); // Once seen, it counts, though another thread may undo it.
  if (!finished) {
    if (callers_lend()) {
      start_spinning(false);
    } else {
      hand_over();
    }
    patience pace(clock_, options_.spin);
    for (unsigned steps = 1; !notices().halted; ++steps) {
      const bool worked = callers_lend() && step();
      finished = done();
      if (finished) break;
      bool slept = false;
      if (worked) {
        pace.reset();
      } else if (!idle(pace, callers_lend())) {
        sleep(done, deadline);
        pace.reset();
        slept = true;
      }
      const bool check = deadline != never && (slept || steps % steps_per_deadline_check == 1);
      if (check && clock_.now() >= deadline) break;
    }
    if (callers_lend()) stop_spinning();
  }
  flush();
  leave();
  return finished || done();
}

void progress_engine::poll() {
  if (options_.mode == progress_mode::manual) look_if_due();
  caller_polled_.store(true, std::memory_order_relaxed);
  const bool worked = callers_lend() && step();
  leave();
  // A program that polls in a loop is spinning, and the others need the processor.
  if (!worked && crowded()) ::sched_yield();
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
  return worked;
}

void progress_engine::start_listening() {
  ++notices().listeners;
  schedule_transports();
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
  sleepers::bed bed(sleepers_, done);
  if (!callers_lend()) return bed.park(timeout);

  // The transports arm, and then look once more. If they find anything, they stay ready.
  stop_spinning();
  run_ready();
  wake_sleepers(sleepers::whom::finished);
  const auto keep_watch = [&] {
    if (!bed.begin_watch()) return;
    const bool has_background = options_.mode == progress_mode::automatic;
    if (has_background) watches_.mute_background(true);
    sleeps_.add();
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
  for (int round = 0; round < max_parting_rounds && shared.ready != 0; ++round) run_ready();
  if (shared.ready != 0 && shared.spinners == 0) watches_.ring();
  wake_sleepers(shared.spinners == 0 ? sleepers::whom::finished_and_a_watcher
                                     : sleepers::whom::finished);
  const bool attended = shared.spinners != 0 || shared.doorbells_wanted();
  if (options_.mode == progress_mode::automatic && shared.unfinished != 0 && !attended) {
    set_takeover_timer();
  }
}

} // namespace herald::actors
