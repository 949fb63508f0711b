#pragma once

#include "api/tools/mpiexec/job_request.hpp"
#include "api/tools/mpiexec/rank_map.hpp"

namespace herald::launcher {

/// Where a job will run.
struct plan {
  rank_map map;
  std::vector<std::string> slot_lists; ///< For each rank, from a rank file. Otherwise empty.
  unsigned objects = 0; ///< How many each host must have for the map to be right, or 0.
  bool is_local = false;
};

/// Settles the hosts, and the rank counts that `request` leaves open. Other hosts are taken to be
/// like `machine`, where the map depends on that. Throws `usage_error`.
plan make_plan(job_request& request, const memory::topology& machine);

} // namespace herald::launcher
