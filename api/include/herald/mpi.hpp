#pragma once

// The C++ interface inside an MPI program.

#include <herald/herald.hpp>
#include <mpi.h>

namespace herald {

/// The same communicator, for the C++ interface. Its messages match MPI's by source and tag, and
/// its collectives take their place among MPI's. It stays valid after `MPI_Comm_free`; after
/// `MPI_Finalize` its operations give `errc::stopped`. An intercommunicator is refused.
HERALD_API result<communicator> from_mpi(MPI_Comm comm);

/// The queue behind `MPIX_Progress_fd`, so that one descriptor serves both interfaces. It lasts
/// until `MPI_Finalize`. Throws `bad_result` if MPI is not running.
HERALD_API completion_queue& mpi_queue();

/// The metrics of the runtime behind MPI. Gives `errc::stopped` if MPI is not running.
HERALD_API result<snapshot> mpi_snapshot();

} // namespace herald
