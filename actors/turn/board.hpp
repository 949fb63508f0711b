#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "actors/collective/chore_list.hpp"
#include "actors/connection_manager/roster.hpp"
#include "actors/metrics/journal.hpp"
#include "actors/metrics/wait_list.hpp"
#include "actors/recovery/casualty_list.hpp"
#include "actors/recovery/revocation_list.hpp"
#include "actors/supervisor/obituaries.hpp"
#include "memory/ballast.hpp"
#include "memory/counter_page.hpp"
#include "memory/shared_heap.hpp"
#include "transport/transport.hpp"

namespace herald::actors {

class actor;

/// A set of one runtime's actors, a bit for each.
using actor_set = std::uint32_t;

/// The progress engine's notice board: the few words that every thread and actor of a runtime
/// may read and write without holding a turn. All accesses are sequentially consistent.
struct board {
  explicit board(std::uint32_t job_size = 1, const clock& source = {}, event_sink* trace = nullptr)
      : time(source), events(source, trace), guests(job_size) {}

  /// The actors with work that no thread has taken on. Whoever adds one either runs it before
  /// leaving Herald, or rings.
  std::atomic<actor_set> ready{0};

  /// The actors with transfers under way, which should go on if every caller leaves.
  std::atomic<actor_set> unfinished{0};

  std::atomic<actor_set> polled{0};  ///< The transports that spinners poll.
  std::atomic<actor_set> holding{0}; ///< Those that hold frames back until they are polled.
  std::atomic<actor_set> closed{0};  ///< Those that have finished closing their links.

  std::atomic<unsigned> spinners{0}; ///< Threads that are polling the transports.
  std::atomic<unsigned> sleepers{0}; ///< Callers that are asleep, or about to be.
  std::atomic<bool> background_waiting{false};
  std::atomic<unsigned> listeners{0}; ///< Event queues that wait for their bell.

  /// Set once all actors have ended. Operations still pending will never be touched again.
  std::atomic<bool> halted{false};

  /// Set by the data server for each request, and cleared by the runtime's thread. Only a hint.
  std::atomic<bool> serving{false};

  chore_list chores;

  /// True while somebody waits for the transports and nobody polls them. Whoever makes this true
  /// schedules the transport actors, which then arm their doorbells.
  bool doorbells_wanted() const { return spinners == 0 && (sleepers != 0 || background_waiting); }

  /// For a thread that has let go of its turns: true if it must see that something goes on.
  bool has_loose_ends() const {
    memory::fence_after_atomic();
    return (ready | sleepers | unfinished) != 0;
  }

  /// Whom the transports should arm for. The loops' bell makes every event queue readable, and each
  /// then arms anew. So nobody else need arm or disarm on their account.
  transport::audience waiting() const {
    if (doorbells_wanted()) return transport::audience::runtime;
    return listeners != 0 ? transport::audience::loops : transport::audience::nobody;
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
  const clock time;

  // For those who watch.
  memory::counter_page counters;
  journal events;
  wait_list waits{counters};

  roster guests;
  obituaries failed;
  casualty_list casualties;
  revocation_list revoked;
  memory::ballast ballast;

  /// Blocks of it may outlive the runtime.
  const std::shared_ptr<memory::shared_heap> heap = std::make_shared<memory::shared_heap>();
};

} // namespace herald::actors
