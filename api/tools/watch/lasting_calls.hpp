#pragma once

#include "api/tools/watch/job_state.hpp"

namespace herald::watch {

// Sentences about the calls to handlers that have lasted, each naming a caller and a handler.

std::vector<std::string> stalled_callers(const job_state& job);
std::vector<std::string> slow_handlers(const job_state& job);
std::vector<std::string> waiting_calls(const job_state& job);

} // namespace herald::watch
