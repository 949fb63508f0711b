#pragma once

// What the kernel says about a process, through /proc.

#include <sys/types.h>

#include <optional>
#include <vector>

namespace herald::actors {

struct process_facts {
  pid_t parent = 0;
  pid_t own_pid = 0;    ///< As it sees itself, which differs inside a container.
  bool stopped = false; ///< By a signal or a debugger.
};

/// Nothing if there is no such process.
std::optional<process_facts> facts_of(pid_t process);

std::vector<pid_t> all_processes();

/// The threads that might yet do something by themselves, by the ids that they see. That leaves out
/// Herald's own, and those that only another thread of the process can wake.
std::vector<pid_t> free_threads_of(pid_t process);

} // namespace herald::actors
