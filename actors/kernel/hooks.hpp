#pragma once

// What a runtime's owner lends to its actors.

#include <functional>
#include <string_view>
#include <thread>

namespace herald::actors {

/// Takes a runtime's warnings. It may be called on any thread, and must not call Herald.
using log_sink = std::function<void(std::string_view)>;

/// Starts a thread of the runtime's, given its name and its body.
using thread_starter = std::function<std::thread(const char*, std::function<void()>)>;

} // namespace herald::actors
