// The local calls of user-level failure mitigation: revoking, and asking who has failed.

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/groups/group.hpp"

namespace herald::mpi {
namespace {

actors::member_failures::report failures_in(const communicator& comm) {
  actors::member_failures::report known =
      comm.core_comm.failures->read(comm.core_comm, core().failed());
  if (!known.failed.empty()) core().note_failures_reported();
  return known;
}

MPI_Group group_of_failed(const communicator& comm, std::vector<actors::peer_id> peers) {
  return new_group({actors::group(std::move(peers)), MPI_UNDEFINED, comm.origin});
}

} // namespace

void Comm_revoke(MPI_Comm comm) {
  core().revoke(comm_of(comm)->core_comm);
}

/// A program may do nothing but ask, and the news must still come.
void Comm_is_revoked(MPI_Comm comm, int* flag) {
  const communicator& asked = *comm_of(comm);
  core().poll();
  required(flag, "flag") = core().is_revoked(asked.core_comm);
  if (*flag != 0) core().note_error(actors::outcome::revoked, nullptr);
}

void Comm_get_failed(MPI_Comm comm, MPI_Group* failedgrp) {
  const communicator& asked = *comm_of(comm);
  MPI_Group& result = required(failedgrp, "failedgrp");
  core().poll();
  result = group_of_failed(asked, failures_in(asked).failed);
}

void Comm_ack_failed(MPI_Comm comm, int num_to_ack, int* num_acked) {
  const actors::communicator& core_comm = comm_of(comm)->core_comm;
  int& result = required(num_acked, "num_acked");
  if (num_to_ack < 0) fail(MPI_ERR_ARG, "num_to_ack is {}, but must not be negative", num_to_ack);
  result = static_cast<int>(core_comm.failures->acknowledge(core_comm, core().failed(),
                                                            static_cast<std::size_t>(num_to_ack)));
  if (result != 0) core().note_failures_reported();
}

void Comm_failure_ack(MPI_Comm comm) {
  int acknowledged = 0;
  core().poll();
  Comm_ack_failed(comm, std::numeric_limits<int>::max(), &acknowledged);
}

void Comm_failure_get_acked(MPI_Comm comm, MPI_Group* failedgrp) {
  const communicator& asked = *comm_of(comm);
  MPI_Group& result = required(failedgrp, "failedgrp");
  actors::member_failures::report known = failures_in(asked);
  known.failed.resize(known.acknowledged);
  result = group_of_failed(asked, std::move(known.failed));
}

} // namespace herald::mpi
