#pragma once

#include "api/tools/mpiexec/command_line.hpp"

namespace herald::launcher {

inline constexpr int timeout_status = 124;

/// Runs another launcher, passes signals on to it, and has it end its job after `limit`. Returns
/// the status to exit with.
int run_with_time_limit(const program& launcher, std::chrono::duration<double> limit);

} // namespace herald::launcher
