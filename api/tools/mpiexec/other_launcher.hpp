#pragma once

#include <filesystem>

#include "api/tools/mpiexec/event_loop.hpp"
#include "api/tools/mpiexec/process.hpp"

namespace herald::launcher {

/// The process of srun, Hydra or prterun. It has a process group of its own, since srun takes a
/// terminal's or a batch system's signal as an order to kill the job at once.
class other_launcher {
public:
  other_launcher(const program& command, cluster_launcher kind);

  /// False if signals cannot reach the supervisors, or their reports cannot come back.
  bool carries_reports() const;

  void start(int input, int error, const sigset_t& signal_mask);

  /// Returns its exit status, once it has exited.
  std::optional<int> reap();

  /// Has it deliver a signal to every rank and supervisor. Slurm needs the name of the job's step.
  void signal_ranks(int number, const std::string& step);

  /// Passes on a signal that does not end the job.
  void pass_on(int number) const;

  /// Has it kill the job after `delay`, and kills it if it has not exited soon after that.
  void stop_after(clock::duration delay);

  /// Returns the next one.
  clock::time_point keep_deadlines();

private:
  const program& command_;
  const cluster_launcher kind_;
  std::optional<std::filesystem::path> scancel_;
  pid_t process_ = 0;
  pid_t releasing_scancel_ = 0;
  std::optional<int> status_;
  clock::time_point stop_at_ = never;
  clock::time_point kill_at_ = never;
};

} // namespace herald::launcher
