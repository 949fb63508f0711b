#pragma once

#include <optional>

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/groups/group.hpp"

namespace herald::mpi {

/// Processes with the same color get the same communicator. One with no color gets none.
using split_color = std::optional<std::uint64_t>;

/// MPI_Comm_split, on either kind of communicator. Returns null for a process that gets none.
comm_ref split_communicator(const communicator& parent, split_color color, int key);

inline MPI_Comm handle_or_null(const comm_ref& comm) {
  return comm ? comm->handle : MPI_COMM_NULL;
}

/// The group behind a handle, which must lie within this process's group in `comm`.
const process_group& group_within(const communicator& comm, MPI_Group handle);

} // namespace herald::mpi
