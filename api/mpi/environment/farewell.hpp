#pragma once

// How the ranks wait for each other before their runtimes stop.

namespace herald::mpi {

/// Returns once every rank has called it, and says whether any gave true. In a job that keeps going
/// it waits for all that survive, and may then give the caller's own value.
bool meet_all_ranks(bool own);

/// Returns once every rank has come here or has ended.
void take_leave();

} // namespace herald::mpi
