#pragma once

#include "api/tools/mpiexec/host_bindings.hpp"
#include "api/tools/mpiexec/record_collector.hpp"

namespace herald::launcher {

/// Runs a job on this host to its end, and returns the status to exit with.
int run_job(const job_request& request, const host_bindings& bindings, record_collector& records);

} // namespace herald::launcher
