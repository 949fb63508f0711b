// Running the actors that have work, and watching the epoll set.

#include "actors/progress_engine/progress_engine.hpp"

#include <sched.h>

#include "memory/thread_fence.hpp"
#include "memory/wakeups.hpp"

namespace herald::actors {
namespace {

using std::chrono::microseconds;

/// With no background thread, spinners look at the sockets: less and less often while they are
/// quiet.
constexpr duration min_look_interval = microseconds(10);
constexpr duration max_look_interval = microseconds(1000);

} // namespace

progress_engine::progress_engine(board& notices, const directory& actors,
                                 const progress_options& options, crowding host)
    : actor(notices, "progress_engine"),
      actors_(actors),
      options_(options),
      clock_(notices.time),
      host_(host),
      callers_cpus_(memory::cpu_set::of(0)),
      sleepers_(notices, watches_),
      yields_(host.ranks / std::max(host.cpus, 1U)),
      waits_(notices),
      events_(add_counter({"descriptor_events", "Events that it has taken from the epoll set."})),
      background_wakes_(notices.counters.add(
          {"background_wakeups", "Times that the runtime's own thread woke up."})) {
  notices.turns_may_be_kept =
      callers_lend() && options.keeps_turns && memory::enable_thread_fence();
  notices.chores.ring_for_each(watches_.loop_bell());
}

void progress_engine::start() {
  data_client_ = actors_.data_client.run.target().bit();
  for (const directory::transport_entry& each : actors_.transports) {
    if (each.offer.self_only) continue;
    transports_ |= each.poll.target().bit();
    polled_.emplace_back(each.poll.target().bit(), each.poll);
  }
}

void progress_engine::on_stop() noexcept {
  notices().halted = true;
  memory::ring(watches_.loop_bell());
  watches_.wake_background_after({});
}

bool progress_engine::step() {
  std::size_t work = notices().ready != 0 && run_ready() ? 1 : 0;
  const actor_set polled = notices().polled.load(std::memory_order_relaxed);
  for (const auto& [bit, transport] : polled_) {
    if ((polled & bit) != 0) transport.lend({&work});
  }
  if (options_.mode == progress_mode::manual) [[unlikely]] {
    const unsigned steps = manual_steps_.load(std::memory_order_relaxed) + 1;
    manual_steps_.store(steps, std::memory_order_relaxed); // A lost count does no harm.
    if (steps % steps_per_look == 0 || crowded()) look_if_due();
  }
  wake_sleepers(sleepers::whom::finished);
  return work != 0;
}

bool progress_engine::run_ready() {
  bool ran = false;
  notices().for_each(notices().ready.exchange(0), [&](actor& each) { ran |= each.run(); });
  return ran;
}

bool progress_engine::crowded() const {
  // In thread mode a rank needs one processor for its runtime and one for a caller.
  return host_.exceeded_by(callers_lend() ? std::max(1U, notices().spinners.load()) : 2);
}

/// Passes the time after a step that found nothing. Returns false when it is time to sleep.
bool progress_engine::idle(patience& pace, bool may_lend) {
  switch (pace.next(crowded(), (notices().unfinished & data_client_) != 0)) {
    case patience::advice::look: return true;
    case patience::advice::spin: memory::relax(); return true;
    case patience::advice::chase:
      // Room comes back in batches, so even a peer that is reading takes this long to give some.
      if (may_lend) chase(false);
      return true;
    case patience::advice::yield:
      if (may_lend) poll_quiet_transports();
      return try_yield() || !crowded();
    case patience::advice::sleep: break;
  }
  return false;
}

/// A waiter that yields has time for their system calls, and may be waiting for one of them.
void progress_engine::poll_quiet_transports() {
  std::size_t work = 0;
  for (const auto& [bit, transport] : polled_) {
    if ((notices().polled & bit) == 0) transport.lend({&work});
  }
}

bool progress_engine::try_yield() {
  const time_point start = clock_.now();
  if (!yields_.allows(start)) return false;
  ::sched_yield();
  yields_.note_yield(start, clock_.now());
  return true;
}

/// Only a head start: arming chases too, so a refusal here loses nothing.
void progress_engine::chase(bool for_room) {
  for (const directory::transport_entry& each : actors_.transports) each.chase.lend({for_room});
}

void progress_engine::schedule_transports() {
  notices().for_each(transports_, [](actor& each) { each.schedule(); });
}

void progress_engine::wake_sleepers(sleepers::whom choice) {
  memory::fence_after_atomic();
  if (notices().sleepers == 0) [[likely]]
    return;
  // Work for this actor may be waiting on a holder who is asleep.
  sleepers_.wake(has_pending() ? sleepers::whom::all : choice);
}

/// Turns the epoll set's events into messages. Needs the turn. Returns true if there were any.
bool progress_engine::dispatch(std::span<const watch_set::event> events) {
  if (events.empty()) return false;
  const time_point start = clock_.now();
  for (const watch_set::event& each : events) {
    if (each.transport == watch_set::alarm) {
      send(actors_.requests.alarm, {});
    } else {
      send(actors_.transports[each.transport].readable, {each.fd});
    }
  }
  events_.add(events.size());
  count_lent();
  const time_point end = clock_.now();
  count_turn(start, end, end - start);
  return true;
}

void progress_engine::look() {
  lend([&] { dispatch(watches_.collect(duration::zero())); });
}

void progress_engine::look_if_due() {
  lend([&] {
    const time_point now = clock_.now();
    if (now < next_look_) return;
    look_interval_ = dispatch(watches_.collect(duration::zero()))
                         ? min_look_interval
                         : std::clamp(2 * look_interval_, min_look_interval, max_look_interval);
    next_look_ = now + look_interval_;
    if (look_interval_ == max_look_interval) chase(true); // A caller who only polls never arms.
  });
}

} // namespace herald::actors
