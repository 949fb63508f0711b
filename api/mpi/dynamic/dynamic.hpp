#pragma once

// What the start and the end of MPI need of this chapter, and what its files share.

#include "actors/meeting/line.hpp"
#include "api/mpi/communicators/intercommunicators.hpp"

namespace herald::mpi {

/// In a job that was spawned, joins its parents. Collective over the job.
void greet_parents();

/// Waits until other jobs have taken all that was sent to them.
void finish_sends_to_other_jobs();

/// `MPI_UNIVERSE_SIZE`, or null if it is not known.
const int* universe_size();

/// How many error codes this thread's latest spawn has written.
inline thread_local constinit std::size_t latest_spawn_codes = 0;

void close_ports();
void withdraw_names();

/// `keep` lives as long as the result.
leaders_exchange exchange_over(const actors::line& wire, std::shared_ptr<void> keep = {});

} // namespace herald::mpi
