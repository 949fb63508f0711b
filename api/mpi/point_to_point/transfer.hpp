#pragma once

// From the arguments of a point-to-point call to an operation of the core.

#include <climits>

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/datatypes/datatype.hpp"
#include "api/mpi/requests/status.hpp"

namespace herald::mpi {

/// Both return false if the peer is MPI_PROC_NULL, and there is nothing to do.
inline bool prepare_send(actors::operation& send, actors::action kind, const memory::buffer& data,
                         int dest, int tag, const communicator& comm,
                         const char* tag_name = "tag") {
  if (tag < 0) [[unlikely]]
    fail(MPI_ERR_TAG, "{} is {}, but must not be negative", tag_name, tag);
  send.kind = kind;
  if (!comm.core_comm.members.contains(dest)) [[unlikely]] {
    if (dest == MPI_PROC_NULL) return false;
    fail_rank(comm, MPI_ERR_RANK, "dest", dest);
  }
  send.data.assign(data.simplified());
  comm.core_comm.aim(send, dest, static_cast<std::uint64_t>(tag));
  return true;
}

inline bool prepare_receive(actors::operation& receive, actors::action kind,
                            const memory::buffer& data, int source, int tag,
                            const communicator& comm, const char* tag_name = "tag") {
  static_assert(MPI_ANY_SOURCE == actors::any_source);
  std::uint64_t ignored_bits = 0;
  if (tag < 0) [[unlikely]] {
    if (tag != MPI_ANY_TAG)
      fail(MPI_ERR_TAG, "{} is {}, but must be MPI_ANY_TAG or not negative", tag_name, tag);
    ignored_bits = INT_MAX; // The C++ interface has larger tags, which no status could give.
    tag = 0;
  }
  receive.kind = kind;
  if (!comm.core_comm.members.contains(source) && source != MPI_ANY_SOURCE) [[unlikely]] {
    if (source == MPI_PROC_NULL) return false;
    fail_rank(comm, MPI_ERR_RANK, "source", source);
  }
  receive.data.assign(data.simplified());
  comm.core_comm.expect(receive, source, static_cast<std::uint64_t>(tag), ignored_bits);
  return true;
}

/// Runs an operation to its end, fills the status, and fails the call if the operation failed.
inline void perform(actors::operation& work, MPI_Status* status) {
  if (!core().perform(current_call, work)) [[unlikely]]
    fail_halted();
  set_status(status, work);
  if (has_failed(work)) [[unlikely]]
    throw failure_of(work);
}

} // namespace herald::mpi
