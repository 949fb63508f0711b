#pragma once

// The layout of `top`: from readings to lines, with no terminal.

#include "api/tools/herald/top/history.hpp"
#include "api/tools/herald/top/lines.hpp"

namespace herald::tools::top {

/// What the user has chosen to look at.
struct view {
  enum class pane { all, ranks, actors, traffic, handlers };

  std::size_t job = 0;
  unsigned rank = 0; ///< One of that job's on this host.
  pane shown = pane::all;
};

/// Just as many lines and columns as the screen has. Panes that do not fit are left out.
lines screen_frame(std::span<const job_history> jobs, const view& chosen, area screen,
                   alphabet letters);

/// All of one job, as plain text of any length.
std::string plain_frame(std::span<const job_history> jobs, const view& chosen, std::size_t width,
                        alphabet letters);

} // namespace herald::tools::top
