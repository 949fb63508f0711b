#pragma once

#include "api/tools/mpiexec/output.hpp"
#include "api/tools/mpiexec/process_tree.hpp"

namespace herald::launcher {

/// Waits for the processes that ranks have left behind, for as long as they may be doing the job's
/// work, and kills the rest:
///
/// - Any has a second to end by itself.
/// - A filter has the grace period, and more while it is held up by the reader of the output.
/// - After a signal, one that may be saving its state has as long as the ranks had. That is a
///   program whose wrapper script has died of the signal.
class leftover_processes {
public:
  /// `signal` is the one that has asked the ranks to end by `kill_time`, or 0.
  leftover_processes(const process_tree& tree, output& streams, clock::duration grace, int signal,
                     clock::time_point kill_time);

  /// Returns false once there is nothing left to wait for.
  bool join(round& next);

private:
  void look();
  clock::time_point deadline_of(const job_process& process) const;
  void watch(pid_t process);

  const process_tree& tree_;
  output& streams_;
  const clock::duration grace_;
  const int signal_;
  const clock::time_point kill_time_;
  const clock::time_point first_deadline_;
  clock::time_point filters_deadline_;
  clock::time_point next_look_;
  std::vector<memory::descriptor> exits_;
};

} // namespace herald::launcher
