#pragma once

#include <optional>
#include <string_view>

#include "actors/operations/communicator.hpp"
#include "api/mpi/common/failure.hpp"

namespace herald::mpi {

/// The members of the process set with this name, in any case, and this process's place among them.
std::optional<actors::communicator> find_process_set(std::string_view name);

/// The same for a call's arguments, which it checks.
actors::communicator process_set_of(MPI_Session handle, const char* pset_name);

} // namespace herald::mpi
