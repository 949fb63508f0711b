#pragma once

#include <optional>

#include "api/mpi/common/failure.hpp"

namespace herald::mpi {

/// Where two ranks both take themselves for the root, neither waits, and only a message that is
/// left over tells of it. This looks for one, once all ranks have come to MPI_Finalize.
std::optional<failure> find_stray_collective_message();

} // namespace herald::mpi
