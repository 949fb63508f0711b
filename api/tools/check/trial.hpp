#pragma once

#include <herald/herald.hpp>

#include "api/tools/check/results.hpp"

namespace herald::check {

/// Passes verified messages of sizes up to `max_bytes` to and from `peer`, which does the same, and
/// then times some. The two agree on faults through `control`, so that a broken path stalls
/// neither. The result has no `path`.
pair_result try_pair(const runtime& tried, const communicator& control, int peer,
                     std::size_t max_bytes);

} // namespace herald::check
