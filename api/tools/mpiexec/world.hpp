#pragma once

#include "api/tools/mpiexec/output.hpp"
#include "api/tools/mpiexec/pmi_server.hpp"
#include "api/tools/mpiexec/process.hpp"

namespace herald::launcher {

/// Why everything that the launcher runs is to end.
struct verdict {
  int status;
  std::string message;
  bool secondary = false;      ///< It is only the echo of another rank's failure.
  bool after_finalize = false; ///< Nobody can be waiting for that rank.
};

std::string signal_name(int number);

/// The ranks of one `MPI_COMM_WORLD`: the first, which is number 0, or one that was spawned.
struct world {
  struct rank {
    pid_t process;
    bool running = true;
  };

  world(unsigned count, std::vector<program> all, std::optional<std::string> invitation);

  bool is_spawned() const { return number != 0; }
  bool has_ended() const { return std::ranges::none_of(ranks, &rank::running); }
  const program& program_of(unsigned which) const { return programs[pmi.program_of(which)]; }

  /// Throws `launch_error` and `std::system_error`.
  void start_next(rank_setup& setup, unsigned program_number, output& streams);

  /// Takes back a start that has failed halfway. Returns how many ranks that were.
  unsigned kill_all() const;

  /// Returns a rank's status from `waitpid`, once.
  std::optional<int> reap(unsigned which);

  // What a rank has told the launcher, how it has exited, and whether it is missed since.
  std::optional<verdict> judge_words(unsigned which) const;
  std::optional<verdict> judge_exit(unsigned which, int status) const;
  std::optional<verdict> judge_absence(unsigned which) const;

  std::string name_of(unsigned which) const;

  const unsigned number;
  const std::vector<program> programs;
  const unsigned size;
  pmi_server pmi;
  std::vector<rank> ranks;
};

} // namespace herald::launcher
