#pragma once

#include <atomic>
#include <cstdint>

#include "memory/cpu/processor.hpp"

namespace herald::actors {

/// A set of one runtime's actors, a bit for each.
using actor_set = std::uint32_t;

/// The words that say which of a runtime's actors have work, and which of its threads sleep. They
/// need no turn. All accesses are sequentially consistent.
struct scheduling_state {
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

  /// A caller counts itself and then tests its condition. A thread that makes the condition true
  /// then asks `has_loose_ends`. With a fence in each, one of the two sees the other.
  void add_sleeper() {
    ++sleepers;
    memory::fence_after_atomic();
  }

  /// For a thread that has let go of its turns: true if it must see that something goes on.
  bool has_loose_ends() const {
    memory::fence_after_atomic();
    return (ready | sleepers | unfinished) != 0;
  }
};

} // namespace herald::actors
