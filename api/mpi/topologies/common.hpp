#pragma once

// What the three kinds of topology share. Ranks are never reordered.

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/topologies/topology.hpp"

namespace herald::mpi {

/// Makes a communicator of the parent's first `size` ranks, and returns null to the rest.
comm_ref first_ranks_of(const communicator& parent, int size);

/// The topology of a communicator, which must be of the kind that `Shape` stands for.
template <class Shape>
const Shape& shape_of(const communicator& comm) {
  if (!comm.shape || comm.shape->kind != Shape::own_kind)
    fail(MPI_ERR_TOPOLOGY, "comm has no {} topology", Shape::kind_name);
  return static_cast<const Shape&>(*comm.shape);
}

/// Fills an array with as much of `values` as it has room for.
void give_numbers(std::span<const int> values, int* out, const char* name, int room,
                  const char* room_name);

} // namespace herald::mpi
