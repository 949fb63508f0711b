#pragma once

#include "api/tools/watch/scene.hpp"

namespace herald::watch {

struct knot {
  rank_set stuck; ///< Those that can never go on, whatever the other ranks do.

  /// Each rank of one waits for the next, and the last for the first. No rank is in two.
  std::vector<std::vector<unsigned>> cycles;
};

enum class free_threads { may_help, ignored };

/// Starts from all ranks that wait, and releases each that a rank outside that set, a message on
/// its way, a deadline or a thread of its own might yet help. Any doubt releases.
knot find_knot(const scene& job, free_threads others = free_threads::may_help);

} // namespace herald::watch
