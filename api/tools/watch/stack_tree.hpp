#pragma once

#include "api/tools/watch/job_state.hpp"
#include "api/tools/watch/rank_stacks.hpp"

namespace herald::watch {

/// The stacks as one tree, which branches where ranks differ. Each leaf names its ranks' hosts and
/// processes, and so does a line for each reason that a stack is missing.
std::string stack_tree_text(const job_state& job, const std::vector<rank_stacks>& stacks);

} // namespace herald::watch
