// Disconnecting from other jobs.

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/dynamic/dynamic.hpp"

namespace herald::mpi {

/// Other jobs need nothing of this process but its sends. So it does not wait for the jobs that are
/// still connected to finalize, as the standard would allow, and a worker can end before its
/// manager.
void finish_sends_to_other_jobs() {
  core().drain(current_call, actors::across_jobs, ~actors::across_jobs);
}

void Comm_disconnect(MPI_Comm* comm) {
  const comm_ref parted = comm_of(required(comm, "comm"));
  if (*comm == MPI_COMM_WORLD || *comm == MPI_COMM_SELF)
    throw failure(MPI_ERR_COMM, "comm is predefined, and cannot be disconnected", parted);
  Comm_free(
      comm); // First, since attributes' callbacks may still use it. And it must go in any case.
  try {
    core().drain(current_call, parted->core_comm.context, actors::subcontext_count - 1);
    creation_group(parted->core_comm).gather_all('\0');
  } catch (failure& cause) {
    cause.concerns = parted;
    throw;
  }
}

} // namespace herald::mpi
