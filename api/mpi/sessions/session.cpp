#include "api/mpi/boundary.hpp"

namespace herald::mpi {

std::shared_ptr<error_owner> answerable(MPI_Session /*handle*/) {
  return answerable(MPI_COMM_NULL);
}

} // namespace herald::mpi
