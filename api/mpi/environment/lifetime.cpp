// Starting and ending MPI.

#include <unistd.h>

#include <cstdio>
#include <thread>

#include "api/cpp/runtime_state.hpp"
#include "api/mpi/collectives/operator.hpp"
#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/communicators/group.hpp"
#include "api/mpi/datatypes/datatype.hpp"
#include "api/mpi/environment/info.hpp"
#include "api/mpi/point_to_point/buffered.hpp"
#include "api/mpi/requests/event_loop.hpp"
#include "api/mpi/requests/request.hpp"
#include "api/mpi/tools/control_variables.hpp"
#include "api/mpi/tools/hooks.hpp"

namespace herald::mpi {
namespace {

enum class phase { before, running, finalized };

std::atomic<phase> current_phase = phase::before;
int thread_level = MPI_THREAD_SINGLE;
std::thread::id main_thread;

/// On the heap, because a program that exits without MPI_Finalize must not wait for its peers.
std::shared_ptr<detail::runtime_state>* runtime = nullptr;

} // namespace

actors::core* running_core = nullptr;

const std::shared_ptr<detail::runtime_state>& running_runtime() {
  return *runtime;
}

void fail_not_running() {
  fail(MPI_ERR_OTHER, "called {}",
       current_phase == phase::before ? "before MPI_Init" : "after MPI_Finalize");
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

void Init(int* argc, char*** argv) {
  int provided = 0;
  Init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

void Init_thread(int* /*argc*/, char*** /*argv*/, int required_level, int* provided) {
  if (current_phase != phase::before) fail(MPI_ERR_OTHER, "MPI has been initialized before");
  require_thread_level(required_level);
  required(provided, "provided") = thread_level = required_level;
  main_thread = std::this_thread::get_id();
  try {
    runtime = new std::shared_ptr(detail::runtime_state::start(seal_control_variables(), {}));
    running_core = (*runtime)->core.get();
  } catch (const std::exception& cause) {
    fail(MPI_ERR_OTHER, "{}", cause.what());
  }
  running_core->plate().set_one_caller(thread_level != MPI_THREAD_MULTIPLE);
  open_requests(thread_level);
  open_datatypes();
  open_communicators();
  open_info();
  open_tools(*running_core);
  current_phase = phase::running;
}

void Finalize() {
  if (core().inherited()) return; // As from an exit handler in a forked child, which is no rank.
  if (in_completion_callback()) fail(MPI_ERR_OTHER, "called from a completion callback");
  delete_attributes_of_predefined_communicators();
  // Once every rank is here, every message that will ever be received has been. That covers
  // buffered sends and freed requests, and until then this rank still answers its peers.
  Barrier(MPI_COMM_WORLD);
  close_tools();
  close_event_loop();
  (*runtime)->stop();
  transport::expect_no_more_runtimes();
  running_core = nullptr;
  current_phase = phase::finalized;
  close_requests();
  close_buffered_sends();
  close_communicators();
  close_groups();
  close_error_handlers();
  close_datatypes();
  close_operators();
  delete std::exchange(runtime, nullptr);
}

void Abort(MPI_Comm /*comm*/, int errorcode) {
  abort_job(errorcode, false);
}

void Initialized(int* flag) {
  required(flag, "flag") = current_phase != phase::before;
}
void Finalized(int* flag) {
  required(flag, "flag") = current_phase == phase::finalized;
}

void Query_thread(int* provided) {
  core();
  required(provided, "provided") = thread_level;
}

void Is_thread_main(int* flag) {
  core();
  required(flag, "flag") = std::this_thread::get_id() == main_thread;
}

} // namespace herald::mpi
