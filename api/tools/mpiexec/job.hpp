#pragma once

#include "api/tools/mpiexec/command_line.hpp"

namespace herald::launcher {

/// Runs a job to its end, and returns the status to exit with.
int run_job(job_request request);

} // namespace herald::launcher
