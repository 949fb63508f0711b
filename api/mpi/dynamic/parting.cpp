// Parting from other jobs.

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/dynamic/dynamic.hpp"

namespace herald::mpi {
namespace {

/// Waits for the sends, buffered and freed ones too, on the contexts that `ignore` leaves alike.
void drain_sends(std::uint64_t context, std::uint64_t ignore) {
  actors::operation drain;
  drain.kind = actors::action::drain;
  drain.match = {{context, 0, 0}, ignore};
  core().perform(current_call, drain); // If the runtime has halted, the next step says so.
}

} // namespace

/// Nobody needs more of this process than that. So it does not wait for the jobs that are still
/// connected to finalize, as the standard would allow, and a worker can end before its manager.
void finish_sends_to_other_jobs() {
  drain_sends(actors::across_jobs, ~actors::across_jobs);
}

void Comm_disconnect(MPI_Comm* comm) {
  const comm_ref parted = comm_of(required(comm, "comm"));
  if (*comm == MPI_COMM_WORLD || *comm == MPI_COMM_SELF)
    throw failure(MPI_ERR_COMM, "comm is predefined, and cannot be disconnected", parted);
  Comm_free(
      comm); // First, since attributes' callbacks may still use it. And it must go in any case.
  try {
    drain_sends(parted->team.context, actors::channel_count - 1);
    assembly(parted->team).gather_all('\0');
  } catch (failure& cause) {
    cause.concerns = parted;
    throw;
  }
}

} // namespace herald::mpi
