#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "actors/kernel/alarm_clock.hpp"
#include "actors/kernel/event_log.hpp"
#include "memory/counters/counter_page.hpp"
#include "memory/cpu/processor.hpp"
#include "memory/pools/spare_memory.hpp"

namespace herald::actors {

class actor;

/// A set of one runtime's actors, a bit for each.
using actor_set = std::uint32_t;

/// What all of a runtime's threads and actors share: the words that say who has work and who
/// sleeps, and the clock and counters. It needs no turn, and knows no actor by name. All accesses
/// are sequentially consistent.
struct kernel {
  explicit kernel(const clock& source = {}, event_sink* trace = nullptr, bool traces_turns = false)
      : time(source), alarms(source), events(source, trace, traces_turns) {}

  /// The actors with work that no thread has taken on. Whoever adds one either runs it before
  /// leaving Herald, or wakes a thread that will.
  std::atomic<actor_set> ready{0};

  /// The actors with transfers under way, which should go on if every caller leaves.
  std::atomic<actor_set> unfinished{0};

  std::atomic<actor_set> polled{0};  ///< The transports that spinning threads poll.
  std::atomic<actor_set> holding{0}; ///< Those that hold frames back until they are polled.
  std::atomic<actor_set> closed{0};  ///< Those that have finished closing their links.
  std::atomic<actor_set> owing{0};   ///< Those that have not, and hold frames for a living rank.

  std::atomic<unsigned> spinners{0}; ///< Threads that are polling the transports.
  std::atomic<unsigned> sleepers{0}; ///< Callers that are asleep, or about to be.
  std::atomic<bool> background_waiting{false};

  /// A caller keeps coming back to wait, and polls for the sleepers too. While this is set, so is
  /// the timer of the runtime's thread, which clears it.
  std::atomic<bool> expects_caller{false};

  std::atomic<unsigned> listeners{0}; ///< Event queues that wait for their descriptor.

  /// Set once all actors have ended. Operations still pending will never be touched again.
  std::atomic<bool> halted{false};

  /// A hint that a peer has just been served with no call here, and may ask again. The runtime's
  /// thread clears it.
  std::atomic<bool> serving{false};

  /// True while somebody waits for the transports and nobody polls them. Whoever makes this true
  /// schedules the transport actors, which then arm their doorbells.
  bool doorbells_wanted() const {
    return spinners == 0 && ((sleepers != 0 && !expects_caller) || background_waiting);
  }

  /// For a thread that has let go of its turns: true if it must see that something goes on.
  bool has_loose_ends() const {
    memory::fence_after_atomic();
    return (ready | sleepers | unfinished) != 0;
  }

  template <class Visitor>
  void for_each(actor_set set, Visitor visit) const {
    for (; set != 0; set &= set - 1) visit(*actors[static_cast<unsigned>(std::countr_zero(set))]);
  }

  actor_set everybody() const {
    return static_cast<actor_set>((std::uint64_t{1} << actor_count) - 1);
  }

  /// Adds an actor at start-up, and returns its bit. The counters that follow are its own.
  actor_set enter(actor& newcomer) {
    actors.at(actor_count) = &newcomer;
    counters.change_writer();
    return actor_set{1} << actor_count++;
  }

  // Filled at start-up.
  std::array<actor*, 32> actors{};
  unsigned actor_count = 0;
  bool turns_may_be_kept = false;
  actor_set await_background = 0; ///< Those whose answers come from a peer's runtime's thread.

  const clock time;
  alarm_clock alarms;
  memory::counter_page counters;
  event_log events;
  memory::spare_memory spare_memory;
};

} // namespace herald::actors
