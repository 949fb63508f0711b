#include "api/mpi/common/library.hpp"

#include <unistd.h>

#include <cstdio>

#include "api/cpp/runtime_state.hpp"

namespace herald::mpi {
namespace {

/// On the heap, because a program that exits without MPI_Finalize must not wait for its peers.
std::shared_ptr<detail::runtime_state>* runtime = nullptr;

} // namespace

actors::core* running_core = nullptr;
constinit std::atomic<phase> world_phase = phase::before;

const std::shared_ptr<detail::runtime_state>& running_runtime() {
  return *runtime;
}

void adopt_runtime(std::shared_ptr<detail::runtime_state> started) {
  runtime = new std::shared_ptr(std::move(started));
  running_core = (*runtime)->core.get();
}

void release_runtime() {
  delete std::exchange(runtime, nullptr);
}

void fail_not_running() {
  fail(MPI_ERR_OTHER, "called {}",
       world_phase == phase::before ? "before MPI_Init" : "after MPI_Finalize");
}

void fail_halted() {
  fail(MPI_ERR_INTERN, "the runtime has stopped");
}

void abort_job(int status, bool caused_by_peer) {
  std::fflush(nullptr);
  if (running_core != nullptr && !running_core->inherited())
    running_core->job().abort(status, caused_by_peer);
  // An exit status has eight bits, and a failure must not come out as success.
  ::_exit(status != 0 && status % 256 == 0 ? 1 : status);
}

} // namespace herald::mpi
