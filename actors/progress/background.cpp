// What the runtime's own thread does in the scheduler.
//
// In automatic mode it sleeps until a peer wakes this runtime, a peer connects, or transfers have
// been left unfinished for a while. It gives way as soon as a caller comes.

#include <sched.h>

#include "actors/progress/scheduler.hpp"

namespace herald::actors {
namespace {

// An origin that has been served tends to ask again. So the thread first stays awake for it, and
// then sleeps lightly: any frame rings, and need not be woken.
constexpr duration lingering_span = std::chrono::microseconds(50);
constexpr duration attention_span = std::chrono::milliseconds(10);

/// A yield that takes this long has gone to a thread that computes.
constexpr duration lost_slice = std::chrono::microseconds(500);
constexpr duration pause_after_lost_slice = std::chrono::milliseconds(200);

} // namespace

void scheduler::run_in_background() {
  while (!kernel_.halted) {
    std::unique_lock awake(background_awake_);
    takeover_.note_takeover();
    kernel_.expects_caller = false;
    start_spinning(false);
    const bool watched = roles_.look.lend({});
    if (watched) background_wakes_.add();
    const bool gave_way = !work_in_background();
    const bool expects_frames =
        kernel_.unfinished != 0 || clock_.now() < served_at_ + attention_span;
    kernel_.background_waiting = !callers_lend() || (expects_frames && !gave_way);
    stop_spinning();
    // A caller that polls is in no wait snapshot but its own, and takes those often enough.
    if (snapshot_is_stale() && clock_.roughly_now() >= next_poll_shown_.load())
      roles_.snapshot_taker->schedule();
    run_ready();
    if (callers_lend()) {
      hand_over();
    } else {
      wake_sleepers(sleepers::whom::finished);
    }
    // The events that woke this thread are still there, and their taker may need the processor.
    if (!watched) ::sched_yield();

    kernel_.for_each(kernel_.everybody(), [](actor& each) { each.give_up_turn(); });
    awake.unlock();
    background_asleep_ = true;
    if ((kernel_.ready == 0 || kernel_.spinners != 0) && !kernel_.halted)
      watches_.background_sleep();
    background_asleep_ = false;
  }
  wake_sleepers(sleepers::whom::all);
}

/// Runs actors while that is of use. Returns false if it gave way to a caller.
bool scheduler::work_in_background() {
  backoff pace(clock_, options_.spin);
  caller_polled_.store(false, std::memory_order_relaxed);
  for (unsigned steps = 1; !kernel_.halted; ++steps) {
    if (steps % steps_per_look == 0) look_if_due(); // A flood must not hide newcomers and alarms.
    const bool worked = step();
    if (callers_lend() &&
        (kernel_.spinners > 1 || caller_polled_.load(std::memory_order_relaxed))) {
      wake_peers(true);
      return false;
    }
    if (worked) {
      pace.reset();
    } else if (callers_lend() && kernel_.unfinished == 0 ? !linger() : !idle(pace, true)) {
      break;
    }
  }
  return true;
}

/// Passes the time after a step that found nothing. Returns false when no request is to be
/// expected.
bool scheduler::linger() {
  const time_point now = clock_.now();
  if (kernel_.serving.exchange(false)) served_at_ = now;
  if (now >= served_at_ + std::min(lingering_span, options_.spin)) return false;
  // The origin may be waiting for this core. But on the rank's own, a yield would lose a time
  // slice.
  const bool is_on_own_core = callers_cpus_.count() < host_.cpus &&
                              callers_cpus_.contains(static_cast<unsigned>(::sched_getcpu()));
  if (is_on_own_core || now < no_lingering_yields_until_) {
    memory::relax();
    return true;
  }
  ::sched_yield();
  if (clock_.now() - now >= lost_slice) no_lingering_yields_until_ = now + pause_after_lost_slice;
  return true;
}

} // namespace herald::actors
