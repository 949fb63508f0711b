#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/tools/mpiexec/rank_map.hpp"
#include "api/tools/mpiexec/usage_error.hpp"

namespace herald::launcher {

inline constexpr unsigned max_local_ranks = 4096;

enum class cluster_launcher { srun, hydra };
enum class abi_option { none, standard, mpich, openmpi, automatic };

/// One of the parts between colons.
struct program {
  unsigned ranks = 0; ///< 0 for one in each slot.
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;
  std::string directory;
  bool must_run_on_herald = false; ///< So a rank that starts another MPI ends the job.

  /// What it would see, whether given or inherited. Empty if that is not set.
  std::string_view variable(const char* name) const;
};

struct job_request {
  enum class purpose { run, help, version } what = purpose::run;
  std::vector<program> programs;
  std::optional<std::chrono::duration<double>> timeout;
  std::chrono::duration<double> grace{30}; ///< Between a signal to end, and SIGKILL.
  bool report = false;
  std::string trace_path;
  bool tag_output = false;
  bool keep_going = false;
  abi_option abi = abi_option::none;
  std::string restart_from;
  bool bind = true;
  host_list hosts;             ///< Empty if none are named.
  unsigned ranks_per_host = 0; ///< If set, it overrides each host's slots.
  map_by order = map_by::slot;
  std::optional<cluster_launcher> starter;
  bool dry_run = false;

  unsigned ranks() const {
    unsigned sum = 0;
    for (const program& each : programs) sum += each.ranks;
    return sum;
  }
};

extern const char* const usage;

/// The grammar is MPI's own, with long options behind one dash and `:` between programs, which
/// option libraries do not parse. Throws `usage_error`.
job_request parse_command_line(std::span<char* const> words);

} // namespace herald::launcher
