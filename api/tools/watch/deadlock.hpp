#pragma once

#include "api/tools/watch/job_state.hpp"

namespace herald::watch {

struct deadlock {
  rank_set stuck; ///< Those that can never go on, whatever the other ranks do.

  /// Each rank of one waits for the next, and the last for the first. No rank is in two.
  std::vector<std::vector<unsigned>> cycles;
};

/// What is taken to stay as it is. Each includes those before it.
enum class assuming {
  nothing,
  idle_threads, ///< Threads that are in no call will make none.
  endless_polls,
};

/// Starts from the set of all ranks that wait. It then removes each rank whose wait might yet be
/// ended by a rank outside the set, a message in flight, a deadline or a thread of its own. In
/// doubt it removes the rank, so a deadlock that it reports is certain, but for what is assumed.
deadlock find_deadlock(const job_state& job, assuming premise = assuming::nothing);

} // namespace herald::watch
