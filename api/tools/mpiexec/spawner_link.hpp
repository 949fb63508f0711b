#pragma once

// This program as `mpiexec --spawn`: a rank has started it for one order. `spawned_jobs.hpp` has
// the other side.

#include <functional>

#include "api/tools/mpiexec/event_loop.hpp"
#include "api/tools/mpiexec/job_request.hpp"

namespace herald::launcher {

/// Reads the order, and leaves the rank's job behind. It returns in a new process.
job_request take_spawn_order();

/// The rank waits for one answer, so only the first of these two calls counts.
void tell_spawner_of_start();

/// Returns false if the rank has had its answer, or there is no such rank.
bool tell_spawner_of_failure(const std::string& cause);

/// Has `act` called if the rank ends without finalizing.
void watch_spawner(round& next, const std::function<void()>& act);

} // namespace herald::launcher
