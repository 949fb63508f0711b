#pragma once

// Having a program load Herald's libraries, which have another MPI's sonames, in place of its own.

#include "api/mpi/abi/libraries.hpp"
#include "api/tools/mpiexec/job_request.hpp"

namespace herald::launcher {

/// What `env NAME=VALUE... PROGRAM` runs. Any other command is returned as it is.
program behind_env(const program& what);

/// Only a preloaded library takes precedence over a program's RPATH. What is preloaded already
/// comes first, since it may be a profiler. Throws `launch_error`.
void preload_stand_ins(program& what, abi::binary_interface abi);

/// Puts their folder first in `LD_LIBRARY_PATH`, which costs nothing if no MPI is loaded.
void put_stand_ins_on_path(program& what, abi::binary_interface abi);

} // namespace herald::launcher
