#pragma once

#include "actors/protocols/matching/receiver.hpp"

namespace herald::actors {

/// Adds the queues of request handler `index`, and those of the awaited operations that are its
/// own.
void add_to_snapshot(snapshot_draft& draft, std::uint8_t index, const sender& sends,
                     const receiver& receives);

} // namespace herald::actors
