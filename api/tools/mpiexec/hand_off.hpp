#pragma once

#include "api/tools/mpiexec/plan.hpp"

namespace herald::launcher {

/// Has srun, Hydra or PRRTE run the job, and returns its exit status. Throws `launch_error` if none
/// is installed.
int hand_off(const job_request& request, const plan& where);

} // namespace herald::launcher
