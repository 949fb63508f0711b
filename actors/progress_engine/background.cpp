// What the runtime's own thread does in the progress engine.
//
// In automatic mode it sleeps until a peer chases this runtime, a peer connects, or transfers have
// been left unfinished for a while. It gives way as soon as a caller comes.

#include <sched.h>

#include "actors/progress_engine/progress_engine.hpp"

namespace herald::actors {

void progress_engine::run_in_background() {
  board& shared = notices();
  while (!shared.halted) {
    timer_set_ = false;
    start_spinning(false);
    const bool watched = lend([&] {
      background_wakes_.add();
      dispatch(watches_.collect(duration::zero()));
    });
    const bool gave_way = !work_in_background();
    shared.background_waiting = !callers_lend() || (shared.unfinished != 0 && !gave_way);
    stop_spinning();
    // A caller that polls is in no survey but its own, and takes those often enough.
    if (survey_is_stale() && clock_.roughly_now() >= next_poll_shown_.load())
      actors_.metrics.surveyor->schedule();
    run_ready();
    if (callers_lend()) {
      hand_over();
    } else {
      wake_sleepers(sleepers::whom::finished);
    }
    // The events that woke this thread are still there, and their taker may need the processor.
    if (!watched) ::sched_yield();

    background_asleep_ = true;
    if ((shared.ready == 0 || shared.spinners != 0) && !shared.halted) watches_.background_sleep();
    background_asleep_ = false;
  }
  wake_sleepers(sleepers::whom::all);
}

/// Runs actors while that is of use. Returns false if it gave way to a caller.
bool progress_engine::work_in_background() {
  const board& shared = notices();
  patience pace(clock_, options_.spin);
  caller_polled_.store(false, std::memory_order_relaxed);
  for (unsigned steps = 1; !shared.halted; ++steps) {
    if (steps % steps_per_look == 0) look_if_due(); // A flood must not hide newcomers and alarms.
    const bool worked = step();
    if (callers_lend() && (shared.spinners > 1 || caller_polled_.load(std::memory_order_relaxed))) {
      chase(true);
      return false;
    }
    if (worked) {
      pace.reset();
    } else if ((callers_lend() && shared.unfinished == 0) || !idle(pace, true)) {
      break;
    }
  }
  return true;
}

/// The delay is no guard against lost wake-ups. It spares a program that comes straight back, as
/// most do, the cost of a thread switch for each transfer.
void progress_engine::set_takeover_timer() {
  if (!timer_set_ && !timer_set_.exchange(true)) watches_.wake_background_after(options_.takeover);
}

} // namespace herald::actors
