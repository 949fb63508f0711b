#pragma once

// The files that people write for a launcher: hosts, ranks and command lines.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace herald::launcher {

/// Calls `take` for each line, whatever the file's line ends and byte order mark. `kind` is for
/// messages, such as "host file". A `usage_error` from `take` gets the line's number.
void read_lines(const std::string& path, std::string_view kind,
                const std::function<void(std::string_view)>& take);

/// The words between blanks, up to a `#`. Blanks around a `=` do not part words.
std::vector<std::string> fields_in(std::string_view line);

/// The words as a shell would find them by its quotes and comments. Nothing is expanded.
std::vector<std::string> shell_words_in(std::string_view line);

std::vector<std::string> split(std::string_view text, std::string_view separators);

} // namespace herald::launcher
