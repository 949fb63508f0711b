#pragma once

#include <span>
#include <string>
#include <vector>

#include "memory/os/code_place.hpp"

namespace herald::actors {

/// For each place its function, and then those that it was inlined into. Each is such as `solve at
/// heat.c:42`, or less where there is no debug information, and is safe to show on a terminal.
/// This runs a program, so it takes some milliseconds at least.
std::vector<std::vector<std::string>> source_lines_of(std::span<const memory::code_place> places);

/// The first of those for one place.
std::string source_line_of(const memory::code_place& place);

/// What is said of a place that cannot be looked up.
std::string bare_text_of(const memory::code_place& place);

} // namespace herald::actors
