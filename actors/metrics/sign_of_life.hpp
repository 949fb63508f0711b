#pragma once

// A rank that a tool may not inspect, or cannot see from inside a container, looks like one that
// has exited. So each holds a name in its host's abstract socket namespace, which the kernel frees
// with the process. Nothing is ever sent there.

#include <string_view>

#include "memory/os/descriptor.hpp"

namespace herald::actors {

/// The sign lasts as long as the descriptor. If it cannot be given, nothing else suffers.
memory::descriptor give_sign_of_life(std::string_view job, unsigned rank);

bool shows_sign_of_life(std::string_view job, unsigned rank);

} // namespace herald::actors
