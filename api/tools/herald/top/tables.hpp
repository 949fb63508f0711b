#pragma once

// The tables fit the room that they are given, and say so when they leave rows out.

#include <optional>

#include "api/tools/herald/top/history.hpp"
#include "api/tools/herald/top/lines.hpp"

namespace herald::tools::top {

/// A line for each rank. The selected one is marked, and is always among those shown.
lines rank_table(const job_history& job, std::optional<unsigned> selected, area room,
                 alphabet letters);

/// A line for each call that one rank has waited in, with the longest waits first.
lines call_table(unsigned rank, const rank_history& history, area room, alphabet letters);

/// A line for each actor of one rank.
lines actor_table(unsigned rank, const rank_history& history, area room, alphabet letters);

/// A line for each handler of one rank, or nothing if it has none.
lines handler_table(unsigned rank, const rank_history& history, area room, alphabet letters);

} // namespace herald::tools::top
