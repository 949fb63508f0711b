#pragma once

// What the user has asked for.

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/tools/mpiexec/allocation.hpp"
#include "api/tools/mpiexec/output_format.hpp"
#include "api/tools/mpiexec/placement.hpp"
#include "api/tools/mpiexec/usage_error.hpp"

namespace herald::launcher {

inline constexpr unsigned max_local_ranks = 4096;

enum class cluster_launcher { srun, hydra, prrte };
enum class abi_option { none, standard, mpich, openmpi, automatic };

/// With both, the list picks among the file's hosts.
struct host_choice {
  std::optional<std::string> list;
  std::optional<std::string> file;

  explicit operator bool() const { return list || file; }
};

/// One of the parts between colons.
struct program {
  unsigned ranks = 0; ///< 0 for one in each slot.
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;
  std::string directory;
  std::string search_path{};                        ///< Folders that come before `PATH`.
  std::optional<std::set<std::string>> inherited{}; ///< Its variables, if it is not to get all.
  host_choice hosts{};                              ///< In place of the job's.
  bool must_run_on_herald = false; ///< So a rank that starts another MPI ends the job.

  /// What it would see, whether given or inherited. Empty if that is not set. `PATH` counts in any
  /// case, since the program itself is looked for there.
  std::string_view variable(const char* name) const;
};

/// How ranks are dealt to hosts.
struct host_mapping {
  enum class way { slot, node, span, sequence };

  way map = way::slot;
  std::optional<way> rank; ///< By default as `map`.
  std::string rank_file;
  unsigned ranks_per_host = 0; ///< If set, it overrides each host's slots.
  bool is_limited = false;     ///< That count, or the one for each object, is also the most.
  bool goes_round = false;
  bool may_oversubscribe = true;
  bool spares_this_host = false;
  std::optional<batch_system> allocation; ///< By default, the environment tells.
};

struct job_request {
  enum class purpose { run, help, version } what = purpose::run;
  std::vector<program> programs;
  std::optional<std::chrono::duration<double>> timeout;
  std::chrono::duration<double> grace{30}; ///< Between a signal to end, and SIGKILL.
  bool report = false;
  std::string trace_path;
  bool traces_internals = false;
  bool keep_going = false;
  abi_option abi = abi_option::none;
  std::string restart_from;
  output_format format;
  std::optional<unsigned> input_rank = 0;
  placement cpus;
  host_choice hosts;
  host_mapping mapping;
  bool reports_bindings = false;
  bool shows_map = false;
  bool dry_run = false;
  std::optional<cluster_launcher> starter;
  std::map<std::string, std::string> hydra_options;
  std::vector<std::string> rank_options; ///< Those that a rank's supervisor needs too.
  bool is_spawned = false;               ///< By a rank that has started this mpiexec.

  unsigned ranks() const {
    unsigned sum = 0;
    for (const program& each : programs) sum += each.ranks;
    return sum;
  }
};

} // namespace herald::launcher
