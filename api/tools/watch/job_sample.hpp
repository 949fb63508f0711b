#pragma once

#include <map>

#include "actors/metrics/rank_status.hpp"
#include "api/tools/watch/formatting.hpp"
#include "api/tools/watch/rank_stacks.hpp"

namespace herald::watch {

/// The state of each rank of a job, each read once.
struct job_sample {
  unsigned size = 0;
  std::map<unsigned, actors::rank_status> seen;

  /// Ranks whose process is no longer there. Of a rank in neither list, nothing could be learned.
  rank_set gone;

  /// The address of a rank on each other host that has answered.
  std::map<std::string, std::string> other_hosts;
};

/// Reads this host's ranks, and asks each rank on another host whose address is known to a rank
/// already read. Ranks that were silent in `earlier` are not waited for again.
job_sample sample_job(const actors::identity& member, const job_sample* earlier = nullptr);

/// The stacks of the ranks on this host, and on those that have answered for `sample`.
std::vector<rank_stacks> sample_stacks(const std::string& job, const job_sample& sample);

} // namespace herald::watch
