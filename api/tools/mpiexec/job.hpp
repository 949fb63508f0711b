#pragma once

#include "api/tools/mpiexec/command_line.hpp"

namespace herald::launcher {

/// Runs a job on this host to its end, and returns the status to exit with.
int run_job(const job_request& request);

} // namespace herald::launcher
