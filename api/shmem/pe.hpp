#pragma once

// This process as a PE. OpenSHMEM needs such global state, and the core has none.

#include "api/mpi/common/library.hpp"
#include "api/shmem/symmetric_memory.hpp"

namespace herald::shmem {

struct pe_state {
  actors::core& runtime;
  const int rank;
  const int size;
  const int thread_level;
  const bool any_has_many_callers;
  symmetric_memory memory;
};

/// Null before `shmem_init`, and after `shmem_finalize`.
inline constinit pe_state* running_pe = nullptr;
inline constinit bool has_finalized = false;

/// Set by `shmem_global_exit`, which ends the job once the program's exit handlers have run.
inline constinit std::optional<int> global_exit_status;

inline void abort_if_exiting_globally() {
  if (global_exit_status) [[unlikely]]
    mpi::abort_job(*global_exit_status, false);
}

inline pe_state& this_pe() {
  if (running_pe == nullptr) [[unlikely]]
    fail("called {}", has_finalized ? "after shmem_finalize" : "before shmem_init");
  return *running_pe;
}

/// Completes all of this PE's accesses, on every context.
inline void quiet(caller it) {
  actors::region& region = this_pe().memory.region();
  if (!region.try_flush(actors::verb::flush, actors::every_rank))
    check(region.perform(it->name, {.what = actors::verb::flush, .rank = actors::every_rank}));
}

/// How many bytes so many of a routine's elements take.
inline std::size_t bytes_in(std::size_t count, caller it) {
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(count, it->bytes, &bytes)) [[unlikely]]
    fail("the number of elements is {}, which is far too many", static_cast<std::int64_t>(count));
  return static_cast<std::size_t>(bytes);
}

} // namespace herald::shmem
