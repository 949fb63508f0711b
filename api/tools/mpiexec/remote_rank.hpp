#pragma once

// The other launcher starts this very program for every rank, and it starts the rank's own. So
// programs, variables, folders and placements mean what they do on one host, and no launcher's
// quoting rules touch them.

#include <span>

#include "api/tools/mpiexec/plan.hpp"

namespace herald::launcher {

/// The command that `starter` is to run for every rank. The plan goes into the environment.
std::vector<std::string> rank_command(const job_request& request, const plan& where,
                                      cluster_launcher starter);

/// If `words` are the arguments of such a command, supervises this rank's program and exits.
/// Throws `launch_error`.
void supervise_rank_if_asked(std::span<char* const> words);

} // namespace herald::launcher
