#pragma once

// What each rank is doing, in words.

#include "api/tools/watch/job_state.hpp"

namespace herald::watch {

/// A line for each set of ranks that do the same.
std::string activity_text(const job_state& job);

/// Its name in quotes, or else its context, as `rank` knows it.
std::string communicator_text(const job_state& job, unsigned rank, std::uint64_t context);

/// `rank 3`, `any rank`, or a client.
std::string peer_text(const job_state& job, const pending_entry& work);

/// `tag 7`, or `any tag`.
std::string tag_text(const pending_entry& work);

std::string call_text(const waiter_entry& waiter);

/// The same with its collective's arguments: `MPI_Reduce (count 4, 32 B, MPI_SUM, root 0)`.
std::string collective_text(const waiter_entry& waiter);

/// `the exclusive lock of rank 1 on "name"`, as `rank` waits for it.
std::string lock_text(const job_state& job, unsigned rank, const pending_entry& work);

} // namespace herald::watch
