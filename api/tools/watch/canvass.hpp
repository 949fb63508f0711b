#pragma once

#include <map>

#include "actors/metrics/sighting.hpp"
#include "api/tools/watch/words.hpp"

namespace herald::watch {

/// One look at each rank of a job.
struct canvass {
  unsigned size = 0;
  std::map<unsigned, actors::sighting> seen;

  /// Ranks whose process is no longer there. Of a rank in neither list, nothing could be learned.
  rank_set gone;
};

/// Looks at this host's ranks, and asks those on other hosts that they, or those who answer, know
/// the way to. Ranks that were silent in `earlier` are not waited for again.
canvass canvass_job(const actors::identity& member, const canvass* earlier = nullptr);

} // namespace herald::watch
