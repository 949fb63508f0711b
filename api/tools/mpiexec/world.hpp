#pragma once

#include "api/tools/mpiexec/job_failure.hpp"
#include "api/tools/mpiexec/output.hpp"
#include "api/tools/mpiexec/process.hpp"
#include "api/tools/mpiexec/socket_handover.hpp"

namespace herald::launcher {

/// The ranks of one `MPI_COMM_WORLD`: the first, which is number 0, or one that was spawned.
struct world {
  struct rank {
    pid_t process;
    bool running = true;
    bool was_failing = false;      ///< When the job's first failure was seen, or it was signalled.
    bool was_dumping_core = false; ///< The same.
  };

  world(unsigned count, std::vector<program> all, std::optional<std::string> parent_address);

  bool is_spawned() const { return number != 0; }
  bool has_ended() const { return std::ranges::none_of(ranks, &rank::running); }
  const program& program_of(unsigned which) const { return programs[pmi.program_of(which)]; }

  /// Throws `launch_error` and `std::system_error`.
  void start_next(rank_setup& setup, unsigned program_number, pipe_ends out, output& streams);

  void join(round& next);

  /// Takes back a start that has failed halfway. Returns how many ranks that were.
  unsigned kill_all() const;

  /// As `controlled_job` has it.
  bool note_failing_ranks();

  // What a rank has told the launcher, how it has exited, and whether it is missed since.
  std::optional<job_failure> failure_from_pmi(unsigned which) const;
  std::optional<job_failure> failure_from_exit(unsigned which, int status) const;
  std::optional<job_failure> failure_from_absence(unsigned which) const;

  std::string name_of(unsigned which) const;

  const unsigned number;
  const std::vector<program> programs;
  const unsigned size;
  pmi_server pmi;
  std::vector<rank> ranks;

private:
  socket_handover handover_{
      [this](unsigned which) { return socket_handover::sockets{pmi.reconnect(which), {}}; }};

  std::optional<job_failure> place_in_time(std::optional<job_failure> failure,
                                           unsigned which) const;
};

} // namespace herald::launcher
