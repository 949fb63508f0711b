#pragma once

#include "api/tools/mpiexec/host_bindings.hpp"

namespace herald::launcher {

/// Whether this launcher binds the ranks that `starter` runs. By default, Slurm does that itself,
/// since only it knows what its site wants.
bool binds_ranks(const job_request& request, bool has_own_bindings, cluster_launcher starter);

/// For a supervisor's child: binds it, and tells it its host's interface. Throws
/// `std::runtime_error`.
void settle_rank(const job_request& request, unsigned rank, const host_share& share,
                 cluster_launcher starter);

} // namespace herald::launcher
