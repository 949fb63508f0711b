#pragma once

#include <array>
#include <string>
#include <string_view>

namespace herald::launcher {

/// A pattern is text with these fields. The first five are Hydra's.
///
///   %r  the rank                          %R  with as many digits as the last rank has
///   %g  the spawned job's number, or 0    %G  that and a dot, or nothing for 0    %J  that plus 1
///   %h  the host    %p  its number    %t  the seconds since the start
inline constexpr std::string_view rank_tag = "[%G%r] ";

/// What the options say about the ranks' output.
struct output_format {
  std::string prefix; ///< A pattern for the start of each line.
  bool has_timestamps = false;
  bool merges = false;
  std::array<std::string, 2> files; ///< Patterns for standard output and error, or empty.
  bool copies = false;              ///< What goes to a file is shown too.

  bool marks_lines() const { return !prefix.empty() || has_timestamps; }
  bool at_most_tags() const {
    return (prefix.empty() || prefix == rank_tag) && !has_timestamps && !merges &&
           files[0].empty() && files[1].empty();
  }
};

/// Whose output it is.
struct output_origin {
  unsigned job = 0;
  unsigned rank = 0;
  unsigned size = 1;
  std::string host{};
  unsigned host_number = 0;
};

/// `letters` are those of the fields to look for.
bool has_field(std::string_view pattern, std::string_view letters);

std::string expanded(std::string_view pattern, const output_origin& origin);

/// What starts a line that is written now.
std::string line_start(const output_format& format, const output_origin& origin);

} // namespace herald::launcher
