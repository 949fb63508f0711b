#pragma once

#include "api/tools/mpiexec/job_request.hpp"

namespace herald::launcher {

/// Runs a job through srun or Hydra, whose command line is `command`. This process still decides
/// when and why the job ends, as for a job on this host. Returns the status to exit with.
int run_remote_job(const job_request& request, const program& command, cluster_launcher kind);

} // namespace herald::launcher
