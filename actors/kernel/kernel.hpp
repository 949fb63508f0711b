#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "actors/kernel/alarm_clock.hpp"
#include "actors/kernel/event_log.hpp"
#include "actors/kernel/scheduling_state.hpp"
#include "memory/counters/counter_page.hpp"
#include "memory/pools/spare_memory.hpp"
#include "memory/shared/order_through_peers.hpp"

namespace herald::actors {

class actor;

/// What all of a runtime's threads and actors share: who has work and who sleeps, the list of
/// actors, and the clock and counters. It needs no turn, and knows no actor by name.
struct kernel : scheduling_state {
  explicit kernel(const clock& source = {}, event_sink* trace = nullptr, bool traces_turns = false)
      : time(source), alarms(source), events(source, trace, traces_turns) {}

  void order_through_peers() const { memory::order_through_peers(this); }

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
