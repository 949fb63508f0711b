#pragma once

#include <cstdio>

#include "actors/metrics/records.hpp"

namespace herald::watch {

/// Writes traces in the Trace Event format, which Perfetto opens: a process for each rank, a slice
/// for each turn and wait, and an arrow for each message. Throws `std::system_error`.
void write_timeline(std::FILE* file, const std::vector<actors::trace>& traces);

} // namespace herald::watch
