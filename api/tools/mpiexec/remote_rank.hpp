#pragma once

// srun and Hydra start this very program for every rank, and it starts the rank's own. So several
// programs, variables and folders mean what they do on one host, and neither launcher's quoting
// rules touch them.

#include "api/tools/mpiexec/command_line.hpp"

namespace herald::launcher {

/// The command that `starter` is to run for every rank.
std::vector<std::string> rank_command(const job_request& request, cluster_launcher starter);

/// If `words` are the arguments of such a command, supervises this rank's program and exits.
/// Throws `launch_error`.
void supervise_rank_if_asked(std::span<char* const> words);

} // namespace herald::launcher
