#pragma once

// Deciding whether a rank has failed, from its PMI requests and its exit status.

#include <optional>
#include <string>

#include "api/tools/mpiexec/pmi_server.hpp"

namespace herald::launcher {

/// A failure that ends the job, with the launcher's exit status and message.
struct job_failure {
  int status;
  std::string message;
  bool secondary = false;      ///< Another rank's failure has caused it.
  bool after_finalize = false; ///< Nobody can be waiting for that rank.
  bool is_crash = false;       ///< A signal killed the rank.
  bool was_under_way = false;  ///< The rank was failing before the launcher did anything about it.
  bool awaits_cause = false;   ///< The rank that was lost first has yet to exit.
};

std::string signal_name(int number);

std::optional<job_failure> failure_from_pmi(const pmi_server::rank_state& rank,
                                            const std::string& name);

/// `status` is from `waitpid`.
std::optional<job_failure> failure_from_exit(const pmi_server::rank_state& rank,
                                             const std::string& name, int status);

/// For a rank that has exited, though others wait for it to join them.
job_failure failure_from_absence(const std::string& name);

/// Marks a failure as following the loss of another rank. A dying rank's links break before it has
/// exited, so those who notice can fail sooner than it does.
void blame_earlier_loss(job_failure& failure, const std::string& lost_rank, bool is_running);

} // namespace herald::launcher
