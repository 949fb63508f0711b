#pragma once

#include "api/tools/mpiexec/host_list.hpp"

namespace herald::launcher {

/// What Open MPI's rank file says, by rank.
struct rank_file {
  host_list hosts;
  std::vector<std::string> slots; ///< Empty for a rank that is not to be bound.
};

/// Reads lines such as `rank 0=a slot=1:0-2`. `+n2` stands for the third of the `known` hosts.
/// Throws `usage_error`.
rank_file read_rank_file(const std::string& path, const host_list& known);

} // namespace herald::launcher
