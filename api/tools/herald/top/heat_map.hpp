#pragma once

#include "api/tools/herald/top/history.hpp"
#include "api/tools/herald/top/lines.hpp"

namespace herald::tools::top {

/// The lines of a heat map that are not rows: its title, its axis and its legend.
inline constexpr std::size_t heat_map_margin = 3;

/// Who sends how much to whom, with as many ranks to a cell as it takes to fit. If nothing has
/// moved between the last two readings, it shows the totals.
lines heat_map(const job_history& job, area room, alphabet letters);

} // namespace herald::tools::top
