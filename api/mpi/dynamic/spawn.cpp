#include "api/mpi/arguments.hpp"
#include "api/mpi/library.hpp"

namespace herald::mpi {

void Comm_get_parent(MPI_Comm* parent) {
  core();
  required(parent, "parent") = MPI_COMM_NULL;
}

} // namespace herald::mpi
