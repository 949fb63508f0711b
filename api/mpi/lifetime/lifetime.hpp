#pragma once

namespace herald::mpi {

/// Counts a session among the runtime's users, and starts that if need be. OpenSHMEM counts as one.
/// MPI's own run side by side on any threads, whatever level each asks for. Any thread may call
/// these.
void begin_session(bool has_many_callers = true, bool waits_for_job = false);
void end_session();

} // namespace herald::mpi
