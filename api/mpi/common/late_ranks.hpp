#pragma once

// A session starts the runtime without waiting for the other ranks.

namespace herald::mpi {

/// For a runtime that has just started so.
void expect_late_ranks();

/// Returns once all ranks have started. It must come before anything that needs another rank, and
/// any thread may call it.
void await_late_ranks();

} // namespace herald::mpi
