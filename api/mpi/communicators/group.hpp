#pragma once

#include <memory>

#include "actors/communicator.hpp"
#include "api/mpi/boundary.hpp"

namespace herald::mpi {

class session;

/// What an MPI_Group stands for. It never changes.
struct process_group {
  actors::group members;
  int rank;                          ///< This process's place in it, or `MPI_UNDEFINED`.
  std::shared_ptr<session> origin{}; ///< Null in the world model.
};

const process_group& group_of(MPI_Group handle, const char* name = "group");

/// Makes a handle, which the program frees. That of an empty group is `MPI_GROUP_EMPTY`.
MPI_Group new_group(process_group content);

void close_groups();

} // namespace herald::mpi
