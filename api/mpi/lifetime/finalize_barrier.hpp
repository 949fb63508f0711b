#pragma once

// How the ranks wait for each other before their runtimes stop.

namespace herald::mpi {

/// Returns once every rank has called it, and says whether any gave true. In a job that keeps going
/// a failure may cut it short, with the caller's own value, so `exit_barrier` has to follow. After
/// a revocation of the world it may give the caller's own value too.
bool finalize_barrier(bool own);

/// Returns once every rank has come here or has ended. The runtime must stop next.
void exit_barrier();

} // namespace herald::mpi
