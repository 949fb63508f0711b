#pragma once

// What launchers say about a job in variables, and the notations that they use.

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace herald::transport {

/// Slurm does not say which of several programs a rank runs, so Herald's mpiexec says it here.
inline constexpr const char* program_variable = "MPIEXEC_PROGRAM_NUMBER";

/// How many processes can usefully run in all. Hydra sets it too.
inline constexpr const char* universe_variable = "MPIEXEC_UNIVERSE_SIZE";

bool is_set(const char* variable);

/// Throws `std::runtime_error` unless the variable holds a number that is not negative.
unsigned number_in(const char* variable);

/// Reads Slurm's counts for each node: `4(x2),1` is 4, 4 and 1. Empty if the variable is not set,
/// or is malformed.
std::vector<unsigned> slurm_counts_in(const char* variable);

/// How many ranks Slurm's step has on this node, if this process is in one.
std::optional<unsigned> slurm_ranks_on_host();

/// The host of each of `size` ranks, by a `PMI_process_mapping` such as
/// `(vector,(0,2,4),1)`. A block is a first host, a number of hosts, and ranks on each, and a bare
/// host takes one rank. The list repeats until all ranks are placed. Empty if it is malformed.
std::vector<int> hosts_in(std::string_view mapping, unsigned size);

/// The same from a launcher that has to be asked for each rank. A large job's hosts nearly always
/// take equal blocks of ranks in turn, so this finds the block's size and tries that on a sample.
/// Only if it fails are all ranks asked for. A wrong host would cost speed, and nothing else.
std::vector<int> hosts_by_asking(const std::function<std::optional<unsigned>(unsigned)>& host_of,
                                 unsigned size, unsigned host_count);

/// How many of them share the host of `rank`.
std::optional<unsigned> ranks_beside(unsigned rank, unsigned size, std::string_view mapping);

} // namespace herald::transport
