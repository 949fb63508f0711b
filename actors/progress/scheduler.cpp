// Running the actors that have work, and passing the time when none has.

#include "actors/progress/scheduler.hpp"

#include <sched.h>

#include "memory/cpu/thread_fence.hpp"

namespace herald::actors {

scheduler::scheduler(kernel& shared, const network& net, const progress_options& options,
                     crowding host)
    : kernel_(shared),
      net_(net),
      options_(options),
      clock_(shared.time),
      host_(host),
      callers_cpus_(memory::cpu_set::of(0)),
      watches_(shared.alarms.timer()),
      sleepers_(shared, watches_),
      user_steps_(watches_.loop_bell()),
      wait_list_(shared.counters),
      yields_((std::max(host.ranks, 1U) + host.cpus - 1) / host.cpus),
      long_spins_(options.spin, host.is_alone || !callers_lend() ? duration() : options.long_spin),
      waits_(shared),
      background_wakes_(shared.counters.add(
          {"background_wakeups", "Times that the runtime's own thread woke up."})) {
  shared.turns_may_be_kept = callers_lend() && options.keeps_turns && memory::enable_thread_fence();
}

void scheduler::start(const roles& actors) {
  roles_ = actors;
  for (const transport_ports& each : net_.transports) {
    if (each.info.self_only) continue;
    transports_ |= each.poll.target().bit();
    polled_.emplace_back(each.poll.target().bit(), each.poll);
  }
}

bool scheduler::step() {
  const bool worked = run_and_poll();
  wake_sleepers(sleepers::whom::finished);
  return worked;
}

bool scheduler::run_and_poll() {
  std::size_t work = kernel_.ready != 0 && run_ready() ? 1 : 0;
  const actor_set polled = kernel_.polled.load(std::memory_order_relaxed);
  for (const auto& [bit, transport] : polled_) {
    if ((polled & bit) != 0) transport.lend({&work});
  }
  if (options_.mode == progress_mode::manual) [[unlikely]] {
    const unsigned steps = manual_steps_.load(std::memory_order_relaxed) + 1;
    manual_steps_.store(steps, std::memory_order_relaxed); // A lost count does no harm.
    if (steps % steps_per_look == 0 || crowded()) look_if_due();
  }
  return work != 0;
}

void scheduler::catch_up() {
  for (unsigned steps = 0; steps < steps_per_look && callers_lend() && step();) ++steps;
  leave();
}

bool scheduler::run_ready() {
  bool ran = false;
  kernel_.for_each(kernel_.ready.exchange(0), [&](actor& each) { ran |= each.run(); });
  return ran;
}

bool scheduler::crowded() const {
  // In thread mode a rank needs one processor for its runtime and one for a caller.
  return host_.exceeded_by(callers_lend() ? std::max(1U, kernel_.spinners.load()) : 2);
}

/// Passes the time after a step that found nothing. Returns false when it is time to sleep.
bool scheduler::idle(backoff& pace, bool may_lend) {
  const auto on_work = [&] {
    pace.reset();
    wake_sleepers(sleepers::whom::finished);
    return true;
  };
  const bool is_crowded = crowded();
  // Yields would use up a quota, or take time from this rank's other threads.
  if (is_crowded && (host_.has_quota || kernel_.spinners > 1)) pace.forgo_long_spin();
  switch (pace.next(is_crowded, (kernel_.unfinished & kernel_.await_background) != 0)) {
    case backoff::advice::look: return true;
    case backoff::advice::spin:
      if (pace.spins_long() && poll_all_transports()) return on_work();
      memory::relax();
      return true;
    case backoff::advice::wake_peers:
      // Room comes back in batches, so even a peer that is reading takes this long to give some.
      if (may_lend) wake_peers(false);
      return true;
    case backoff::advice::ask_for_room:
      if (may_lend) wake_peers(true);
      return true;
    case backoff::advice::yield:
      if (may_lend && poll_all_transports()) return on_work();
      return try_yield() || !(is_crowded || pace.spins_long());
    case backoff::advice::sleep: break;
  }
  return false;
}

/// A waiter that yields has time for the system calls of quiet ones, and may be waiting for one.
bool scheduler::poll_all_transports() {
  std::size_t work = 0;
  for (const auto& [bit, transport] : polled_) transport.lend({&work, true});
  return work != 0;
}

bool scheduler::try_yield() {
  const time_point start = clock_.now();
  if (!yields_.allows(start)) return false;
  ::sched_yield();
  yields_.note_yield(start, clock_.now());
  return true;
}

/// Only a head start: arming wakes too, so a refusal here loses nothing.
void scheduler::wake_peers(bool for_room) {
  for (const transport_ports& each : net_.transports) each.wake_peers.lend({for_room});
}

void scheduler::schedule_transports() {
  kernel_.for_each(transports_, [](actor& each) { each.schedule(); });
}

void scheduler::wake_sleepers(sleepers::whom choice) {
  memory::fence_after_atomic();
  if (kernel_.sleepers == 0) [[likely]]
    return;
  // Work for the progress engine may be waiting on a holder who is asleep.
  sleepers_.wake(roles_.look.target().has_pending() ? sleepers::whom::all : choice);
}

void scheduler::look_if_due() {
  bool is_quiet = false;
  roles_.look.lend({&is_quiet});
  if (is_quiet) wake_peers(true); // A caller who only polls never arms.
}

} // namespace herald::actors
