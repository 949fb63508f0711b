#pragma once

#include <memory>

#include "api/mpi/boundary.hpp"

namespace herald::mpi {

/// A user's error handler. Its handle stays valid while any communicator or variable refers to it.
struct user_handler;

/// What a communicator does about errors.
struct error_policy {
  MPI_Errhandler handle = MPI_ERRORS_ARE_FATAL;
  std::shared_ptr<user_handler> user;
  bool chosen = false; ///< The program has set it, here or on the communicator's ancestor.
};

/// A communicator's policy, read under the lock that guards it.
error_policy policy_of(const communicator& comm);

/// The exception in flight, with its error class.
failure current_failure();

void close_error_handlers();

} // namespace herald::mpi
