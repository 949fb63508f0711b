#pragma once

#include <cstdio>

#include "api/tools/watch/profile.hpp"

namespace herald::watch {

/// Writes traces in the Trace Event format, which Perfetto opens: a process for each rank, a slice
/// for each call, and an arrow for each message. Throws `std::system_error`.
void write_timeline(std::FILE* file, const std::vector<actors::stored_records>& traces,
                    const job_profile& calls);

} // namespace herald::watch
