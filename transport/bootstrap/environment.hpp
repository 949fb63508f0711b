#pragma once

// What launchers say about a job in variables.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace herald::transport {

/// Slurm does not say which of several programs a rank runs, so Herald's mpiexec says it here.
inline constexpr const char* program_variable = "MPIEXEC_PROGRAM_NUMBER";

/// How many processes can usefully run in all. Hydra sets it too.
inline constexpr const char* universe_variable = "MPIEXEC_UNIVERSE_SIZE";

/// For a job that a rank has spawned through an mpiexec of its own: the rank's address, in hex.
inline constexpr const char* parent_variable = "MPIEXEC_PARENT";

bool is_set(const char* variable);

/// Throws `std::runtime_error` unless the variable holds a number that is not negative.
unsigned number_in(const char* variable);

/// Reads Slurm's counts for each node: `4(x2),1` is 4, 4 and 1. Empty if the variable is not set,
/// or is malformed.
std::vector<unsigned> slurm_counts_in(const char* variable);

/// How many ranks Slurm's step has on this node, if this process is in one.
std::optional<unsigned> slurm_ranks_on_host();

/// Linux limits a variable to 128 KiB. So these keep text in several: `NAME_0`, `NAME_1` and so on.
std::string long_variable(const char* variable);
void set_long_variable(const char* variable, std::string_view text);

} // namespace herald::transport
