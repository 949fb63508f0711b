#pragma once

// One runtime at one moment, as its counter page shows it, and how to find such pages. None of this
// needs the runtime's help.

#include "actors/metrics/identity.hpp"
#include "actors/operations/call_report.hpp"
#include "actors/operations/wait_snapshot.hpp"
#include "memory/counters/page_reading.hpp"

namespace herald::actors {

struct snapshot {
  /// Throws `std::runtime_error` if the copy is malformed.
  explicit snapshot(std::string page_copy);

  std::string page; ///< The copy that the rest was read from. It holds the contacts' keys.
  memory::page_content counters;
  identity who;
  wait_snapshot pending;
  call_report calls;

  // What the kernel says.
  pid_t pid = 0;               ///< As the reader on its host sees it.
  bool stopped = false;        ///< By a signal or a debugger.
  bool shares_process = false; ///< With another runtime.

  /// How many messages the request handler has handled.
  std::uint64_t activity() const;

  bool waits_are_current() const { return activity() == pending.activity; }

  /// The threads that are in a call now.
  std::vector<waiter_entry> waiters() const;

  /// How long ago something was, given as a moment on the runtime's host.
  std::chrono::nanoseconds since(std::int64_t moment_ns) const;
};

/// One process's runtimes. Throws `std::system_error` if there is no such process, or if it is
/// another user's.
std::vector<snapshot> snapshots_of_process(pid_t process);

/// The runtimes on this host that the user may inspect, by job and then by rank. If `job` is given,
/// only its.
std::vector<snapshot> snapshots_on_host(std::string_view job = {});

} // namespace herald::actors
