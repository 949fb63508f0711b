#pragma once

// A control variable is a row of the settings table, and has that row's index.

#include "api/settings/settings.hpp"

namespace herald::mpi {

/// Ends the time in which tools may write, and returns what they wrote. It takes the lock itself.
config::text_map seal_control_variables();

void close_control_handles();

} // namespace herald::mpi
