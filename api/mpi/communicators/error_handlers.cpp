// The error handlers of communicators.

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/errors/boundary.hpp"

namespace herald::mpi {

/// An error that concerns no communicator goes to MPI_COMM_SELF. Older standards said
/// MPI_COMM_WORLD, so that one is used until the program chooses a handler for MPI_COMM_SELF.
std::shared_ptr<error_owner> error_owner_of(MPI_Comm handle) {
  if (running_core == nullptr) return nullptr;
  if (const comm_ref* named = find_communicator(handle)) return *named;
  if (!world) return nullptr;
  const comm_ref& self = *find_communicator(MPI_COMM_SELF);
  return self->policy().chosen ? self : *find_communicator(MPI_COMM_WORLD);
}

void Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler) {
  comm_of(comm)->set_handler(errhandler);
}

void Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler* errhandler) {
  MPI_Errhandler& result = required(errhandler, "errhandler");
  result = comm_of(comm)->get_handler();
}

void Comm_call_errhandler(MPI_Comm comm, int errorcode) {
  comm_of(comm)->raise(errorcode);
}

} // namespace herald::mpi
