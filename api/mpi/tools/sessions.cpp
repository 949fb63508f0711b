// Performance sessions, and the handles in them.

#include "api/mpi/tools/sessions.hpp"

#include "api/mpi/tools/counter_readings.hpp"
#include "api/mpi/tools/interface.hpp"
#include "api/mpi/tools/pvar_handle.hpp"

namespace herald::mpi {
namespace {

using meters = tool_handles<MPI_T_pvar_handle, pvar_handle>;

tool_handles<MPI_T_pvar_session, meters> sessions;

meters& meters_of(MPI_T_pvar_session session) {
  return sessions.get(session, "pe_session", MPI_T_ERR_INVALID_SESSION);
}

pvar_handle& meter_of(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  meters& all = meters_of(session);
  if (handle == MPI_T_PVAR_ALL_HANDLES)
    fail(MPI_T_ERR_INVALID_HANDLE, "handle is MPI_T_PVAR_ALL_HANDLES, but must be a single one");
  if (handle != MPI_T_PVAR_HANDLE_NULL && !all.contains(handle))
    fail(MPI_T_ERR_INVALID_HANDLE, "handle has been freed, or does not belong to this session");
  return all.get(handle, "handle");
}

/// The same, but fails with `refusal` if the variable only follows the runtime.
pvar_handle& own_meter_of(MPI_T_pvar_session session, MPI_T_pvar_handle handle, int refusal) {
  pvar_handle& found = meter_of(session, handle);
  if (!found.variable().accumulates())
    fail(refusal, "{} is continuous and read-only", found.variable().name);
  return found;
}

pvar_handle::page page_for(const pvar_handle& one) {
  return read_counters(one.variable().metric);
}

/// Changes one handle, or all that can be changed. Those all see the same moment.
void change(MPI_T_pvar_session session, MPI_T_pvar_handle handle,
            void (pvar_handle::*how)(const pvar_handle::page&), int refusal) {
  const tool_lock lock = enter_tools();
  if (handle != MPI_T_PVAR_ALL_HANDLES) {
    pvar_handle& found = own_meter_of(session, handle, refusal);
    return (found.*how)(page_for(found));
  }
  meters& all = meters_of(session);
  const pvar_handle::page now = read_counters();
  for (auto& entry : all) {
    if (entry.second.variable().accumulates()) (entry.second.*how)(now);
  }
}

} // namespace

void close_sessions() {
  sessions.clear();
}

void T_pvar_session_create(MPI_T_pvar_session* session) {
  const tool_lock lock = enter_tools();
  MPI_T_pvar_session& result = required(session, "pe_session");
  result = sessions.add({});
}

void T_pvar_session_free(MPI_T_pvar_session* session) {
  const tool_lock lock = enter_tools();
  meters_of(required(session, "pe_session"));
  sessions.erase(std::exchange(*session, MPI_T_PVAR_SESSION_NULL));
}

void T_pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index, void* obj_handle,
                         MPI_T_pvar_handle* handle, int* count) {
  const tool_lock lock = enter_tools();
  meters& all = meters_of(session);
  const performance_variable& variable = performance_variable_at(pvar_index);
  MPI_T_pvar_handle& result = required(handle, "handle");
  pvar_handle made(variable, variable.is_bound() ? &bound_communicator(obj_handle) : nullptr);
  required(count, "count") = static_cast<int>(made.count());
  result = all.add(std::move(made));
}

void T_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle* handle) {
  const tool_lock lock = enter_tools();
  meter_of(session, required(handle, "handle"));
  meters_of(session).erase(std::exchange(*handle, MPI_T_PVAR_HANDLE_NULL));
}

void T_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  change(session, handle, &pvar_handle::start, MPI_T_ERR_PVAR_NO_STARTSTOP);
}

void T_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  change(session, handle, &pvar_handle::stop, MPI_T_ERR_PVAR_NO_STARTSTOP);
}

void T_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  change(session, handle, &pvar_handle::reset, MPI_T_ERR_PVAR_NO_WRITE);
}

void T_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buf) {
  const tool_lock lock = enter_tools();
  pvar_handle& found = meter_of(session, handle);
  found.read(page_for(found), buffer_of(buf, "buf"));
}

void T_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void* buf) {
  const tool_lock lock = enter_tools();
  pvar_handle& found = own_meter_of(session, handle, MPI_T_ERR_PVAR_NO_WRITE);
  found.write(page_for(found), buffer_of(buf, "buf"));
}

void T_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buf) {
  const tool_lock lock = enter_tools();
  pvar_handle& found = own_meter_of(session, handle, MPI_T_ERR_PVAR_NO_ATOMIC);
  const pvar_handle::page now =
      page_for(found); // One for both, so that nothing falls between them.
  found.read(now, buffer_of(buf, "buf"));
  found.reset(now);
}

} // namespace herald::mpi
