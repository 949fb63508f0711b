#pragma once

#include "actors/operations/operation.hpp"
#include "api/mpi/common/failure.hpp"

namespace herald::mpi {

/// The work behind a request that is no plain send or receive: a collective, a file access, or the
/// program's own. The request waits for one operation, its receipt, whatever the work consists of.
/// So the wait family, event loops and `herald why` need not know any kind of task.
///
/// Its methods run on the program's threads, with no turn held, and may throw.
class task {
public:
  task() = default;
  task(const task&) = delete;
  task& operator=(const task&) = delete;
  virtual ~task() = default;

  /// Begins one round of the work, which has `receipt` settle when it is over.
  virtual void start(actors::operation& receipt) = 0;

  /// Describes a round that is over, and throws if it failed. `status` may be `MPI_STATUS_IGNORE`,
  /// and is empty to begin with. Mere questions call this too, so it may come several times.
  virtual void describe(MPI_Status* status) = 0;

  /// Comes once, after `describe`, when a wait or a test completes the round.
  virtual void conclude() {}

  virtual void cancel() { fail(MPI_ERR_REQUEST, "request is of a kind that cannot be cancelled"); }

  /// Comes before MPI_Request_free lets go of the request, and may refuse that by throwing.
  virtual void abandon(bool is_active) {
    if (is_active) fail(MPI_ERR_REQUEST, "request is of a kind that cannot be freed while active");
  }

  /// Follows `abandon`, unless a callback will complete the request. That goes even if this throws.
  virtual void release() {}
};

} // namespace herald::mpi
