#pragma once

// The values of `--map-by`, `--rank-by` and `--bind-to`, in both launchers' words and in any case.

#include "api/tools/mpiexec/option_use.hpp"

namespace herald::launcher {

void take_map_by(option_use& use);
void take_rank_by(option_use& use);
void take_bind_to(option_use& use);

/// The job's placement, but with a host's own `binding=`. Throws `usage_error`.
placement placement_on(const host& place, const placement& job);

} // namespace herald::launcher
