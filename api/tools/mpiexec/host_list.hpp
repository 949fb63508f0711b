#pragma once

// Where lists of hosts come from. Faults in them are thrown as `usage_error`.

#include <string>
#include <string_view>
#include <vector>

namespace herald::launcher {

inline constexpr unsigned max_job_ranks = 10'000'000;

struct host {
  std::string name;
  unsigned slots = 1; ///< How many ranks it is meant for.

  bool operator==(const host&) const = default;
};

/// Each host once, where it was first named. The slots of a repeated name add up.
using host_list = std::vector<host>;

/// Reads entries between commas. Each is `NAMES`, `NAMES:SLOTS` or `NAMES slots=SLOTS`.
host_list parse_host_list(std::string_view text);

/// Reads a file with such a list on each line.
host_list read_host_file(const std::string& path);

/// The nodes of the Slurm allocation that this process is in. Empty outside one.
host_list allocated_hosts();

std::string this_host();

/// Whether every name is one of this host's own. No resolver is asked.
bool names_only_this_host(const host_list& hosts);

} // namespace herald::launcher
