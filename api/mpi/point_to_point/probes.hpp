#pragma once

#include "api/mpi/communicators/communicator.hpp"

namespace herald::mpi {

/// Forgets the messages that were matched by a probe and never received.
/// Null if there is no such message.
const comm_ref* communicator_of_message(MPI_Message handle);

void close_messages();

} // namespace herald::mpi
