#pragma once

// What the start and the end of MPI need of this chapter, and what its files share.

#include "actors/client/connect/leader_link.hpp"
#include "api/mpi/comm_creation/intercommunicators.hpp"

namespace herald::mpi {

/// In a job that was spawned, joins its parents. Collective over the job.
void connect_to_parents();

/// Waits until other jobs have taken all that was sent to them.
void finish_sends_to_other_jobs();

/// How many error codes this thread's latest spawn has written.
inline thread_local constinit std::size_t latest_spawn_codes = 0;

void close_ports();
void withdraw_names();

/// `keep` lives as long as the result.
leaders_exchange exchange_over(const actors::leader_link& wire, std::shared_ptr<void> keep = {});

} // namespace herald::mpi
