#pragma once

namespace herald::mpi {

bool in_completion_callback();

/// Runs the callbacks that are left, after cancelling their requests, and closes the descriptor.
void close_event_loop();

} // namespace herald::mpi
