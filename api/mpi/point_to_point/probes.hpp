#pragma once

namespace herald::mpi {

/// Forgets the messages that were matched by a probe and never received.
void close_messages();

} // namespace herald::mpi
