#pragma once

// Predefined types and operators, as the core's updates take them.

#include "actors/protocols/rma/access.hpp"
#include "api/mpi/datatypes/datatype.hpp"

namespace herald::mpi::windows {

/// Fails the call unless `op` is predefined, and applies to the predefined type `element`.
actors::arithmetic arithmetic_for(const type_definition& element, MPI_Op op);

std::optional<actors::arithmetic> find_arithmetic(actors::arithmetic::name called);

} // namespace herald::mpi::windows
