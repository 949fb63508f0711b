#pragma once

#include <span>

#include "api/tools/mpiexec/job_request.hpp"

namespace herald::launcher {

/// The grammar is MPI's own, with long options behind one dash and `:` between programs, which
/// option libraries do not parse. Other launchers' variables, such as `HYDRA_HOST_FILE`, stand in
/// for options that are not given, and are then taken out of the environment. Throws `usage_error`.
job_request parse_command_line(std::span<char* const> words);

} // namespace herald::launcher
