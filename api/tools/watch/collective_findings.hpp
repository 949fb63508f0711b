#pragma once

#include "api/tools/watch/job_state.hpp"

namespace herald::watch {

/// A sentence for each collective that ranks have not entered, or have entered with other calls.
std::vector<std::string> incomplete_collectives(const job_state& job);

} // namespace herald::watch
