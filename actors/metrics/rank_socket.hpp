#pragma once

// Each rank listens under a name in its host's abstract socket namespace, for two reasons.
//
// A rank that a tool may not inspect, or cannot see from inside a container, looks like one that
// has exited. But the kernel frees the name only with the process, so it is a sign of life.
//
// Under Yama's default a tool may not trace the ranks, since they are not its children. So it asks
// each for its stacks here, by sending one byte. Only the same user and root get an answer.

#include <optional>
#include <string>
#include <string_view>

#include "memory/os/descriptor.hpp"

namespace herald::actors {

/// It is empty if it cannot be had, and nothing else suffers then.
memory::descriptor listen_as_rank(std::string_view job, unsigned rank);

bool shows_sign_of_life(std::string_view job, unsigned rank);

/// For a tool. Returns the connection on which the answer will come, or none.
memory::descriptor ask_for_stacks(std::string_view job, unsigned rank);

/// For the rank. It blocks for some seconds at most.
void give_stacks(const memory::descriptor& tool);

/// True if the other end of a connection is this user or root.
bool is_trusted(const memory::descriptor& connection);

} // namespace herald::actors
