#pragma once

#include "api/tools/mpiexec/command_line.hpp"

namespace herald::launcher {

/// Gives each program the environment that its ABI needs. Throws `launch_error` for one whose file
/// shows that it cannot run as part of the job.
void suit_programs_to_abi(job_request& request);

} // namespace herald::launcher
