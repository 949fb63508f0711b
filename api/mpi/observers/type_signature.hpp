#pragma once

#include <optional>

#include "api/mpi/datatypes/definition.hpp"

namespace herald::mpi::observers {

/// A hash of the sequence of basic types in the first `bytes` of an array. Types that hold the same
/// numbers count as one, such as MPI_INT, MPI_INT32_T and MPI_INTEGER. There is none where MPI_BYTE
/// or MPI_PACKED occurs, since those are let match anything.
std::optional<std::uint64_t> type_signature_of(const type_definition& element, std::size_t bytes);

/// The first of the basic types that it consists of, such as `MPI_INT, MPI_DOUBLE`.
std::string basic_types_text(const type_definition& type);

} // namespace herald::mpi::observers
