#pragma once

// Peer ids and contexts mean something only within one job. Whatever tells another process of a
// group, or chooses a context for one, goes through here.

#include <string>
#include <string_view>

#include "actors/communicator.hpp"

namespace herald::mpi {

/// Describes a group to any other process.
std::string introduce(const actors::group& members);

/// The group that some process has described.
actors::group meet(std::string_view introduction);

/// A context that no member of either group has in use. One member draws it, and tells the rest.
std::uint64_t fresh_context(const actors::group& members,
                            const actors::group& others = actors::group(0));

} // namespace herald::mpi
