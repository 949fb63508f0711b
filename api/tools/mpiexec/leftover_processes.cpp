#include "api/tools/mpiexec/leftover_processes.hpp"

#include <sys/syscall.h>

#include <csignal>
#include <map>

#include <fmt/core.h>

namespace herald::launcher {

leftover_processes::leftover_processes(const process_tree& tree, output& streams,
                                       clock::duration grace, int signal,
                                       clock::time_point kill_time)
    : tree_(tree),
      streams_(streams),
      grace_(grace),
      signal_(signal),
      kill_time_(kill_time),
      first_deadline_(clock::now() + std::chrono::seconds(1)),
      filters_deadline_(clock::now() + grace) {}

bool leftover_processes::join(round& next) {
  if (signal_ == 0 && streams_.is_full()) filters_deadline_ = clock::now() + grace_;
  if (clock::now() >= next_look_) look();
  if (next_look_ == never) return false;
  next.end_by(next_look_);
  for (const memory::descriptor& each : exits_)
    next.on_readable(each.get(), [this] { next_look_ = {}; });
  return true;
}

void leftover_processes::look() {
  exits_.clear();
  next_look_ = never;
  std::map<pid_t, clock::time_point> deadlines;
  const clock::time_point now = clock::now();
  for (const job_process& each : tree_.list()) {
    const clock::time_point deadline = std::max(deadline_of(each), deadlines[each.parent]);
    deadlines[each.id] = deadline;
    if (now < deadline) {
      next_look_ = std::min(next_look_, deadline);
      watch(each.id);
    } else if (each.ends_with_job) {
      ::kill(each.id, SIGKILL);
      if (!each.is_filter) continue;
      streams_.say(
          fmt::format("mpiexec: killed {} (process {}), which was still reading a rank's output "
                      "when the time of --grace was up",
                      each.name, each.id));
    }
  }
}

clock::time_point leftover_processes::deadline_of(const job_process& process) const {
  if (process.is_filter) return std::max(first_deadline_, filters_deadline_);
  const bool may_be_saving =
      signal_ != 0 && process.ends_with_job && (process.runs_herald || process.handles(signal_));
  return may_be_saving ? std::max(first_deadline_, kill_time_) : first_deadline_;
}

void leftover_processes::watch(pid_t process) {
  if (memory::descriptor exit(static_cast<int>(::syscall(SYS_pidfd_open, process, 0))); exit) {
    exits_.push_back(std::move(exit));
  } else { // It has just exited, or this system has no process descriptors.
    next_look_ = std::min(next_look_, clock::now() + std::chrono::milliseconds(10));
  }
}

} // namespace herald::launcher
