// Starting and ending MPI.
//
// The world model, all sessions and OpenSHMEM use one runtime, which the first of them starts.
// Ranks make sessions on their own, and a peer may need this one in any later session. So once a
// job has had a session, its runtimes last until their processes exit.

#include "api/mpi/lifetime/lifetime.hpp"

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "api/cpp/runtime_state.hpp"
#include "api/crash_report.hpp"
#include "api/mpi/collectives/operator.hpp"
#include "api/mpi/collectives/strays.hpp"
#include "api/mpi/common/late_ranks.hpp"
#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/datatypes/datatype.hpp"
#include "api/mpi/dynamic/dynamic.hpp"
#include "api/mpi/files/file.hpp"
#include "api/mpi/groups/group.hpp"
#include "api/mpi/info/info.hpp"
#include "api/mpi/lifetime/finalize_barrier.hpp"
#include "api/mpi/lifetime/termination.hpp"
#include "api/mpi/observers/observed_call.hpp"
#include "api/mpi/point_to_point/buffered.hpp"
#include "api/mpi/point_to_point/probes.hpp"
#include "api/mpi/requests/event_loop.hpp"
#include "api/mpi/requests/request.hpp"
#include "api/mpi/tools/control_variables.hpp"
#include "api/mpi/tools/hooks.hpp"
#include "api/mpi/windows/window.hpp"

namespace herald::mpi {
namespace {

int thread_level = MPI_THREAD_SINGLE;
std::thread::id main_thread;

/// Guards what follows. It is recursive because the last callbacks run under it.
std::recursive_mutex lifetime_mutex;

std::size_t runtime_users = 0; ///< The open sessions, and the world model.
bool lasts_until_exit = false;
bool process_is_exiting = false;

void start_runtime(bool has_many_callers, bool waits_for_job) {
  const auto join = waits_for_job ? transport::join_job : transport::join_job_without_waiting;
  try {
    adopt_runtime(detail::runtime_state::start(seal_control_variables(), {}, join));
  } catch (const std::exception& cause) {
    fail(MPI_ERR_OTHER, "{}", cause.what());
  }
  if (!waits_for_job) expect_late_ranks();
  main_thread = std::this_thread::get_id();
  running_core->set_one_caller(!has_many_callers);
  threads_share_handles = has_many_callers;
  open_datatypes();
  open_info();
  open_tools(*running_core);
  if (running_runtime()->handles_signals) {
    report_crashes(running_core->job().place().rank);
    let_launcher_look_before_termination();
  }
  connect_to_parents();
  observers::start_observing(*running_core, running_runtime()->checks_calls);
}

void use_runtime(bool has_many_callers, bool waits_for_job) {
  if (running_core == nullptr) return start_runtime(has_many_callers, waits_for_job);
  if (!has_many_callers || threads_share_handles) return;
  running_core->set_one_caller(false);
  threads_share_handles = true;
}

void stop_runtime() {
  close_ports();
  withdraw_names();
  close_files();
  close_windows();
  close_tools();
  close_event_loop();
  running_runtime()->stop();
  transport::expect_no_more_runtimes();
  running_core = nullptr;
  close_requests();
  close_messages();
  close_buffered_sends();
  close_communicators();
  close_groups();
  close_datatypes();
  close_operators();
  release_runtime();
}

/// A process that fails waits for nobody, since its peers may be waiting for it.
void on_process_exit(int status, void* /*unused*/) {
  if (running_core != nullptr && running_core->inherited()) return;
  const std::scoped_lock lock(lifetime_mutex);
  process_is_exiting = true;
  if (running_core == nullptr || runtime_users != 0) return; // A later handler may yet finalize.
  std::fflush(nullptr);
  if (status == 0) exit_barrier();
  stop_runtime();
}

void keep_runtime_until_exit() {
  if (!std::exchange(lasts_until_exit, true)) ::on_exit(on_process_exit, nullptr);
}

void remove_runtime_user() {
  if (--runtime_users != 0) return;
  if (lasts_until_exit && !process_is_exiting) {
    close_event_loop();
    raise_events();
    return;
  }
  if (lasts_until_exit || core().keeps_going()) exit_barrier();
  stop_runtime();
}

} // namespace

void begin_session(bool has_many_callers, bool waits_for_job) {
  const std::scoped_lock lock(lifetime_mutex);
  use_runtime(has_many_callers, waits_for_job);
  keep_runtime_until_exit();
  ++runtime_users;
}

void end_session() {
  const std::scoped_lock lock(lifetime_mutex);
  if (runtime_users == 1) Buffer_flush();
  remove_runtime_user();
}

void Init(int* argc, char*** argv) {
  int provided = 0;
  Init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

void Init_thread(int* /*argc*/, char*** /*argv*/, int required_level, int* provided) {
  const std::scoped_lock lock(lifetime_mutex);
  if (world_phase != phase::before) fail(MPI_ERR_OTHER, "MPI has been initialized before");
  require_thread_level(required_level);
  required(provided, "provided") = thread_level = required_level;
  use_runtime(thread_level == MPI_THREAD_MULTIPLE, true);
  await_late_ranks();
  main_thread = std::this_thread::get_id();
  open_communicators();
  ++runtime_users;
  world_phase = phase::running;
}

void Finalize() {
  if (world_phase != phase::running) fail_not_running();
  if (core().inherited()) return; // As from an exit handler in a forked child, which is no rank.
  if (in_completion_callback()) fail(MPI_ERR_OTHER, "called from a completion callback");
  delete_attributes_of_predefined_communicators();
  finish_sends_to_other_jobs();
  // Once every rank is here, every message that will ever be received has been. That covers
  // buffered sends and freed requests, and until then this rank still answers its peers.
  std::unique_lock lock(lifetime_mutex);
  const finalize_flags own{lasts_until_exit, has_failed_collective};
  if (own.has_sessions) lock.unlock(); // Otherwise a first session must wait for the result.
  const finalize_flags job = finalize_barrier(own);
  if (!lock) lock.lock();
  if (job.has_sessions) keep_runtime_until_exit();
  const std::optional<failure> stray =
      job.has_failed_collective ? std::nullopt : find_stray_collective_message();
  remove_runtime_user();
  world = nullptr;
  world_phase = phase::finalized;
  if (stray) throw failure(*stray);
}

void Abort(MPI_Comm /*comm*/, int errorcode) {
  abort_job(errorcode, false);
}

void Initialized(int* flag) {
  required(flag, "flag") = world_phase != phase::before;
}
void Finalized(int* flag) {
  required(flag, "flag") = world_phase == phase::finalized;
}

void Query_thread(int* provided) {
  core();
  required(provided, "provided") = world ? thread_level : MPI_THREAD_MULTIPLE;
}

void Is_thread_main(int* flag) {
  core();
  required(flag, "flag") = std::this_thread::get_id() == main_thread;
}

} // namespace herald::mpi
