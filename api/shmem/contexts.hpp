#pragma once

// A context says how PEs are numbered. All of them share the region's one order of accesses.

#include "api/shmem/pe.hpp"

namespace herald::shmem {

[[gnu::noinline]] int pe_in_team_context(shmem_ctx_t ctx, int pe);

/// The job's number for a context's PE. Fails the call if there is no such PE.
inline int target_of(const pe_state& own, shmem_ctx_t ctx, int pe) {
  if (ctx == SHMEM_CTX_DEFAULT && static_cast<unsigned>(pe) < static_cast<unsigned>(own.size))
      [[likely]]
    return pe;
  return pe_in_team_context(ctx, pe);
}

/// Fails the call for a handle that names no context.
inline void check_context(shmem_ctx_t ctx) {
  target_of(this_pe(), ctx, 0);
}

void destroy_contexts_of(shmem_team_t team, caller it);
void close_contexts();

} // namespace herald::shmem
