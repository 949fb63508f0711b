#pragma once

// Lists of hosts, as options and files give them. Faults in them are thrown as `usage_error`.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace herald::launcher {

inline constexpr unsigned max_job_ranks = 10'000'000;
inline constexpr unsigned unlimited = ~0U;

struct host {
  std::string name;
  unsigned slots = 1; ///< How many ranks it is meant for.
  unsigned max_slots = unlimited;
  bool has_count = false; ///< If not, it has a slot for each time that it was named.
  std::string user{};
  std::string interface{}; ///< The name or address on which its ranks listen.
  std::string binding{};   ///< In place of the job's `--bind-to`.
};

using host_list = std::vector<host>;

/// Reads entries between commas. Each is `[USER@]NAMES[:SLOTS]`, and then fields such as `slots=4`.
host_list parse_host_list(std::string_view text);

/// Reads a file with such a list on each line, or with the lines of SGE.
host_list read_host_file(const std::string& path);

/// Each host once, where it was first named. The slots of a repeated name add up.
host_list merged(std::span<const host> entries);

bool is_ipv6_address(const std::string& name);
bool names_only_this_host(const host_list& hosts);

} // namespace herald::launcher
