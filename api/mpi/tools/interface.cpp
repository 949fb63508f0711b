// Starting and ending the tools interface, which is independent of MPI_Init and MPI_Finalize.

#include "api/mpi/tools/interface.hpp"

#include "api/mpi/communicators/communicator.hpp"
#include "api/mpi/errors/error_text.hpp"
#include "api/mpi/tools/control_variables.hpp"
#include "api/mpi/tools/counter_readings.hpp"
#include "api/mpi/tools/hooks.hpp"
#include "api/mpi/tools/registrations.hpp"
#include "api/mpi/tools/sessions.hpp"

namespace herald::mpi {
namespace {

std::mutex tools_mutex;
std::size_t users = 0;
actors::core* watched = nullptr;
std::uintptr_t last_handle_number = 1024; ///< Predefined handles are below it.

/// Checks that are shared with the rest of MPI throw its classes.
int tool_code(int error_class) {
  if (error_class >= MPI_T_ERR_CANNOT_INIT) return error_class;
  switch (error_class) {
    case MPI_ERR_NO_MEM: return MPI_T_ERR_MEMORY;
    case MPI_ERR_COMM:
    case MPI_ERR_INFO: return MPI_T_ERR_INVALID_HANDLE;
    case MPI_ERR_OTHER: return MPI_T_ERR_NOT_ACCESSIBLE;
    default: return MPI_T_ERR_INVALID;
  }
}

} // namespace

int report_to_tool(const char* call) noexcept {
  const failure cause = current_failure();
  const int code = tool_code(cause.code);
  remember_error(code, fmt::format("{}: {}", call, cause.what()));
  return code;
}

tool_lock lock_tools() {
  return tool_lock(tools_mutex);
}

tool_lock enter_tools() {
  tool_lock lock(tools_mutex);
  if (users == 0) fail(MPI_T_ERR_NOT_INITIALIZED, "it needs MPI_T_init_thread first");
  return lock;
}

actors::core* watched_core() {
  return watched;
}

const actors::communicator& bound_communicator(const void* obj_handle) {
  const MPI_Comm& handle = required(static_cast<const MPI_Comm*>(obj_handle), "obj_handle");
  if (watched == nullptr) {
    fail(MPI_T_ERR_INVALID_HANDLE,
         "obj_handle names a communicator, and none exists outside MPI_Init and MPI_Finalize");
  }
  return comm_of(handle, "obj_handle")->core_comm;
}

void set_text_if_wanted(std::string_view text, char* out, int* length) {
  if (length == nullptr) return;
  if (out != nullptr && *length > 0) copy_text(text, out, static_cast<std::size_t>(*length));
  *length = size_of(text) + 1;
}

void copy_text(std::string_view text, void* out, std::size_t capacity) {
  auto* letters = static_cast<char*>(out);
  letters[text.copy(letters, capacity - 1)] = '\0';
}

std::uintptr_t new_handle_number() {
  return ++last_handle_number;
}

void open_tools(actors::core& runtime) {
  const tool_lock lock = lock_tools();
  watched = &runtime;
  tap_wanted_events();
}

void close_tools() {
  core().tap(nullptr);
  raise_events();
  const tool_lock lock = lock_tools();
  keep_last_reading();
  watched = nullptr;
}

void T_init_thread(int required_level, int* provided) {
  require_thread_level(required_level);
  required(provided, "provided") = required_level;
  const tool_lock lock = lock_tools();
  ++users;
}

void T_finalize() {
  const tool_lock lock = enter_tools();
  if (--users != 0) return;
  close_control_handles();
  close_sessions();
  close_registrations();
}

} // namespace herald::mpi
