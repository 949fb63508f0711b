#pragma once

#include "api/tools/mpiexec/job_request.hpp"
#include "transport/bootstrap/spawn_request.hpp"

namespace herald::launcher {

/// The programs that a rank of `parent` has asked for, with its variables. Throws
/// `std::runtime_error` if they have no room beside `running` ranks.
std::vector<program> programs_for(const transport::spawn_request& order, const program& parent,
                                  unsigned running);

/// Tells ranks how many processes this host has cores for, if that is more than `size` and their
/// user has not said.
void announce_universe(unsigned size, unsigned cores);

} // namespace herald::launcher
