#pragma once

// What the kernel says about a process, through /proc.

#include <sys/types.h>

#include <cstdint>
#include <map>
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

/// A process's threads, without Herald's own: the id that each sees, and then the caller's for it.
std::map<pid_t, pid_t> program_threads(pid_t process);

/// What those threads may do.
struct thread_census {
  /// Those that might yet do something by themselves, by the ids that they see.
  std::vector<pid_t> free;

  /// Only another thread of the process can wake the rest. While this stands, none has.
  std::uint64_t switches_of_rest = 0;
};

/// In a process with several runtimes, the thread of any may wake any other thread.
thread_census census_of(pid_t process, bool has_several_runtimes);

} // namespace herald::actors
