#pragma once

#include "api/tools/mpiexec/command_line.hpp"

namespace herald::launcher {

/// Has srun or Hydra run a job by `map`, and returns the status to exit with. Throws `launch_error`
/// if neither is installed.
int hand_off(const job_request& request, const rank_map& map);

} // namespace herald::launcher
