#include "api/tools/mpiexec/job_failure.hpp"

#include <sys/wait.h>

#include <cstring>

#include <fmt/core.h>

namespace herald::launcher {

std::string signal_name(int number) {
  const char* name = ::sigabbrev_np(number);
  return name != nullptr ? fmt::format("SIG{} ({})", name, ::strsignal(number))
                         : fmt::format("signal {}", number);
}

std::optional<job_failure> failure_from_pmi(const pmi_server::rank_state& rank,
                                            const std::string& name) {
  if (rank.abort_status) {
    const int code = *rank.abort_status;
    return job_failure{.status = code != 0 && code % 256 == 0 ? 1 : code & 255,
                       .message = fmt::format("{} aborted the job with status {}", name, code),
                       .secondary = rank.abort_caused_by_peer || rank.has_lost_peer};
  }
  if (rank.is_on_other_mpi) {
    return job_failure{
        126, fmt::format("{} has started another MPI, and not Herald. Give --abi mpich, and have "
                         "scripts add to LD_PRELOAD and not replace it",
                         name)};
  }
  if (rank.protocol_error.empty()) return std::nullopt;
  return job_failure{1, fmt::format("{} broke the PMI protocol: {}", name, rank.protocol_error)};
}

std::optional<job_failure> failure_from_exit(const pmi_server::rank_state& rank,
                                             const std::string& name, int status) {
  job_failure failure{.status = 1, .message = name, .secondary = rank.has_lost_peer};
  if (WIFSIGNALED(status)) {
    failure.status = 128 + WTERMSIG(status);
    failure.message += " was killed by " + signal_name(WTERMSIG(status));
    failure.is_crash = true;
  } else if (WEXITSTATUS(status) != 0) {
    failure.status = WEXITSTATUS(status);
    failure.message += fmt::format(" exited with status {}", failure.status);
    failure.after_finalize = rank.finalized;
  } else if (rank.joined && !rank.finalized) {
    failure.message += " exited without calling MPI_Finalize";
  } else {
    return std::nullopt;
  }
  return failure;
}

job_failure failure_from_absence(const std::string& name) {
  return {1, name + " exited without calling MPI_Init, in which others wait for it"};
}

void blame_earlier_loss(job_failure& failure, const std::string& lost_rank, bool is_running) {
  failure.secondary = true;
  failure.awaits_cause = is_running;
  failure.message += fmt::format(", after {} was lost", lost_rank);
}

} // namespace herald::launcher
