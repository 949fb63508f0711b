#pragma once

namespace herald::mpi {

/// Counts a session among the runtime's users, and starts that if need be. Any thread may call
/// these.
void begin_session();
void end_session();

} // namespace herald::mpi
