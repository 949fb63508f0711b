#pragma once

// The processes that a job's ranks have started, as /proc shows them.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace herald::launcher {

struct process_status {
  pid_t id = 0;
  pid_t parent = 0;
  pid_t group = 0;
  std::string name;
  bool has_exited = false;
  bool is_failing = false; ///< A signal is killing it, or it is exiting with an error.
  std::uint64_t ignored_signals = 0;
  std::uint64_t handled_signals = 0; ///< Those that it catches or blocks.

  bool ignores(int signal) const { return (ignored_signals >> (signal - 1) & 1) != 0; }
  bool handles(int signal) const { return (handled_signals >> (signal - 1) & 1) != 0; }
};

/// Nothing if there is no such process, or /proc does not show it.
std::optional<process_status> status_of(pid_t process);

bool is_dumping_core(pid_t process);

struct job_process : process_status {
  bool is_rank = false;
  bool runs_herald = false;

  /// It reads what another of the job's processes writes, as `gzip` does in `solver | gzip`, or its
  /// parent does. It ends by itself when that input does.
  bool is_filter = false;

  /// False for one that has left the job's process group, to outlive the job.
  bool ends_with_job = false;
};

/// Makes this process adopt its descendants' orphans, so that it can still find them.
class process_tree {
public:
  /// The ranks are in `job_group`. The pipes that this process has open now come from outside the
  /// job, so reading one of them makes no filter.
  explicit process_tree(pid_t job_group);

  /// The job's living processes, with parents before their children.
  std::vector<job_process> list(const std::set<pid_t>& ranks = {}) const;

private:
  using file_id = std::pair<dev_t, ino_t>;

  /// Returns whether it reads a pipe of the job's, and sets what else its files tell.
  bool examine_files(job_process& process) const;

  const pid_t job_group_;
  std::set<file_id> outside_pipes_;
};

} // namespace herald::launcher
