#pragma once

#include "api/tools/mpiexec/host_bindings.hpp"

namespace herald::launcher {

/// Runs one rank of a job that `starter` runs, as its parent, and exits with its status.
///
/// Each launcher kills a job as soon as it sees a rank fail, which loses output and hides the
/// cause. So this reports to the mpiexec that handed the job on, and exits when that one says so.
[[noreturn]] void supervise(const job_request& request, const program& what, unsigned rank,
                            const host_share& share, cluster_launcher starter);

} // namespace herald::launcher
