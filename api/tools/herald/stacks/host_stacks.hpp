#pragma once

#include "api/tools/herald/stacks/source_map.hpp"
#include "api/tools/watch/rank_stacks.hpp"

namespace herald::tools {

/// The stacks of a job's ranks on this host.
std::vector<watch::rank_stacks> stacks_on_host(std::string_view job);

/// Leaves off the frames, at the end, by which the C library starts a process or a thread.
void drop_start_up(std::vector<memory::code_place>& frames);

} // namespace herald::tools
