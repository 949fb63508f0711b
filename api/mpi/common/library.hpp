#pragma once

// The process's one runtime, which the world model and all sessions share. MPI needs such global
// state, and the core has none.

#include <atomic>
#include <memory>

#include "actors/runtime/core.hpp"
#include "api/mpi/common/failure.hpp"

namespace herald::detail {
class runtime_state;
} // namespace herald::detail

namespace herald::mpi {

/// Null before MPI_Init or the first session, and once the runtime has stopped.
extern actors::core* running_core;

enum class phase { before, running, finalized };

/// Where the world model is between MPI_Init and MPI_Finalize. Sessions do not change it.
extern constinit std::atomic<phase> world_phase;

/// Makes a runtime that has just started the running one, and keeps it until `release_runtime`.
void adopt_runtime(std::shared_ptr<detail::runtime_state> started);
void release_runtime();

/// Fails the call, saying whether it came too early or too late.
[[noreturn, gnu::noinline]] void fail_not_running();

inline actors::core& core() {
  if (running_core == nullptr) [[unlikely]]
    fail_not_running();
  return *running_core;
}

/// The runtime that `core()` belongs to.
const std::shared_ptr<detail::runtime_state>& running_runtime();

[[noreturn, gnu::noinline]] void fail_halted();

/// Makes progress until `done`, under the rules of `actors::condition`.
template <class Test>
void wait_until(const actors::purpose& why, const Test& done) {
  if (!core().wait(why, done)) [[unlikely]]
    fail_halted();
}

/// Ends the whole job, after flushing this process's streams.
[[noreturn]] void abort_job(int status, bool caused_by_peer);

} // namespace herald::mpi
