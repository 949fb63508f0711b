#pragma once

#include "api/tools/watch/scene.hpp"

namespace herald::watch {

/// What is wrong with a job, a sentence for each finding and the likeliest causes first. If nothing
/// is, one sentence says that.
std::vector<std::string> diagnose(const scene& job);

} // namespace herald::watch
