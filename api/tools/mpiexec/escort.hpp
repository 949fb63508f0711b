#pragma once

// Staying with a job that another launcher runs, for the sake of `--timeout` and the records.

#include "api/tools/mpiexec/recorder.hpp"

namespace herald::launcher {

inline constexpr int timeout_status = 124;

/// Runs another launcher, passes signals on to it, and has it end its job after `limit`, if there
/// is one. Returns the status to exit with.
int escort(const program& launcher, std::optional<std::chrono::duration<double>> limit);

/// For the process that becomes the first or the last rank of such a job. The escort may be on none
/// of the job's hosts, so this leaves a process behind that explains the job when its time is up.
void explain_at_time_limit(speaker role);

} // namespace herald::launcher
