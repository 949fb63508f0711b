#pragma once

namespace herald::mpi {

/// Frees every performance session, and its handles.
void close_sessions();

} // namespace herald::mpi
