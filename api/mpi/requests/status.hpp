#pragma once

// From the core's results to MPI's statuses and errors.

#include "actors/protocols/collective/schedule.hpp"
#include "actors/protocols/rma/access.hpp"
#include "api/mpi/common/failure.hpp"
#include "api/mpi/requests/status_detail.hpp"

namespace herald::mpi {

inline void set_empty_status(MPI_Status* status) {
  set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG);
  if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = MPI_SUCCESS;
}

inline void set_null_peer_status(MPI_Status* status) {
  set_status(status, MPI_PROC_NULL, MPI_ANY_TAG);
}

/// Describes an operation that has settled.
inline void set_status(MPI_Status* status, const actors::operation& done) {
  using actors::action;
  if (status == MPI_STATUS_IGNORE) return;
  const bool cancelled = done.result == actors::outcome::cancelled;
  if (cancelled || done.is_send())
    return set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, {0, cancelled});
  if (done.failure != nullptr || done.result == actors::outcome::nothing_waiting ||
      done.result == actors::outcome::revoked) {
    return set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG);
  }
  const bool moved_data = done.kind == action::receive || done.kind == action::receive_claimed;
  set_status(status, done.source, static_cast<int>(done.bits),
             {moved_data ? done.bytes_received() : done.size, 0,
              moved_data ? static_cast<std::uint32_t>(done.number) : 0});
}

inline bool has_failed(const actors::operation& done) {
  return done.result > actors::outcome::nothing_waiting;
}

/// Set once the program has been given a collective's error.
inline constinit std::atomic<bool> has_failed_collective{false};

[[gnu::noinline]] failure failure_of(const actors::operation& failed);
failure failure_of(const actors::schedule& failed);
[[gnu::cold]] failure failure_of(const actors::access_fault& failed);

} // namespace herald::mpi
