#pragma once

// Giving each program the environment that its ABI needs. Both throw `launch_error` for a program
// whose file shows that it cannot run as part of the job.

#include "api/tools/mpiexec/job_request.hpp"

namespace herald::launcher {

void suit_programs_to_abi(job_request& request);

/// A spawned program has its parent's environment, and must join a job that runs on Herald.
void suit_spawned_program_to_abi(program& child, abi_option option);

} // namespace herald::launcher
