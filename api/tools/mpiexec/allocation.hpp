#pragma once

#include "api/tools/mpiexec/host_list.hpp"

namespace herald::launcher {

/// Torque counts as PBS, and Grid Engine's heirs as SGE.
enum class batch_system { none, slurm, pbs, lsf, sge };

/// The one whose job this process is in.
batch_system find_batch_system();

/// The hosts of that job, as the system lists them, or none. Throws `usage_error`.
host_list allocated_hosts(batch_system system);

} // namespace herald::launcher
