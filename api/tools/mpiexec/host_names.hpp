#pragma once

// Slurm's notation for many host names. `r[1-2]n[01-03,07],login` is nine of them: the last range
// changes fastest, and a number has at least as many digits as the start of its range.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace herald::launcher {

inline constexpr unsigned max_hosts = 1'000'000;

/// Whether it is a letter, a digit, `.`, `_` or `-`.
bool fits_a_name(char c);

/// Splits text at the commas that are outside brackets.
std::vector<std::string_view> split_list(std::string_view text);

/// The names that `patterns` stands for. Each is safe to give to another program: it holds only
/// letters, digits, `.`, `_` and `-`, and does not start with `-`. Throws `usage_error`, and does
/// so before it makes more than `max_hosts` names.
std::vector<std::string> expand_names(std::string_view patterns);

/// Short text that expands to `names`, in their order.
std::string fold_names(std::span<const std::string> names);

/// Quotes text from a user for an error message, cut to a readable length.
std::string excerpt(std::string_view text);

} // namespace herald::launcher
