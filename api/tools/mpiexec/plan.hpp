#pragma once

#include "api/tools/mpiexec/command_line.hpp"

namespace herald::launcher {

/// Where a job will run.
struct plan {
  rank_map map;
  bool is_local;
};

/// Settles the hosts, and the rank counts that `request` leaves open. Throws `usage_error`.
plan make_plan(job_request& request);

} // namespace herald::launcher
