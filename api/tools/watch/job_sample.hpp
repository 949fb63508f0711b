#pragma once

#include <map>

#include "actors/metrics/rank_status.hpp"
#include "api/tools/watch/formatting.hpp"

namespace herald::watch {

/// The state of each rank of a job, each read once.
struct job_sample {
  unsigned size = 0;
  std::map<unsigned, actors::rank_status> seen;

  /// Ranks whose process is no longer there. Of a rank in neither list, nothing could be learned.
  rank_set gone;
};

/// Reads this host's ranks, and asks each rank on another host whose address is known to a rank
/// already read. Ranks that were silent in `earlier` are not waited for again.
job_sample sample_job(const actors::identity& member, const job_sample* earlier = nullptr);

} // namespace herald::watch
