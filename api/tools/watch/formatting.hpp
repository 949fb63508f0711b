#pragma once

// Formatting times, sizes, counts and sets of ranks for the tools' output.

#include <chrono>
#include <cstdint>
#include <set>
#include <string>

namespace herald::watch {

using rank_set = std::set<unsigned>;

/// `340 us`, `2.5 s`, `3 min 20 s`.
std::string time_text(std::chrono::nanoseconds time);

/// `512 B`, `1.5 MiB`.
std::string bytes_text(std::uint64_t bytes);

/// `999`, `12.3k`, `4.5M`.
std::string count_text(std::uint64_t count);

/// `0-3,7`.
std::string ranges_text(const rank_set& ranks);

/// `rank 3`, `ranks 0-3,7`.
std::string ranks_text(const rank_set& ranks);

/// The form of a verb that goes with that text.
inline const char* by_number(const rank_set& ranks, const char* one, const char* several) {
  return ranks.size() == 1 ? one : several;
}

} // namespace herald::watch
