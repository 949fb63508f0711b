#pragma once

// How the ranks wait for each other before their runtimes stop.

namespace herald::mpi {

struct finalize_flags {
  bool has_sessions;
  bool has_failed_collective;
};

/// Returns once every rank has called it, with each flag that any has set. In a job that keeps
/// going a failure may cut it short, with the caller's own value, so `exit_barrier` has to follow.
/// After a revocation of the world it may give the caller's own value too.
finalize_flags finalize_barrier(finalize_flags own);

/// Returns once every rank has come here or has ended. The runtime must stop next.
void exit_barrier();

} // namespace herald::mpi
