#pragma once

#include "api/tools/watch/job_state.hpp"

namespace herald::watch {

/// What is wrong with a job, a sentence for each finding and the likeliest causes first. If nothing
/// is, one sentence says that.
std::vector<std::string> diagnose(const job_state& job);

} // namespace herald::watch
