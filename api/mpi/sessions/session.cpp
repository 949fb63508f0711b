// Sessions. They all share the process's one runtime, so each is little more than an error handler.

#include "api/mpi/sessions/session.hpp"

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/common/handle_table.hpp"
#include "api/mpi/errors/boundary.hpp"

namespace herald::mpi {
namespace {

constinit handle_table<MPI_Session, std::shared_ptr<session>> open_sessions;

} // namespace

const std::shared_ptr<session>& session_of(MPI_Session handle) {
  const std::shared_ptr<session>* found = open_sessions.find(handle);
  if (found == nullptr)
    fail_handle(MPI_ERR_SESSION, "session", handle == MPI_SESSION_NULL, "MPI_SESSION_NULL");
  return *found;
}

MPI_Session add_session(const std::shared_ptr<session>& made) {
  return made->handle = open_sessions.add(made).handle;
}

void remove_session(MPI_Session handle) {
  open_sessions.remove(handle);
}

handle_hold hold(MPI_Session handle) {
  return open_sessions.keep(handle);
}

std::shared_ptr<error_owner> error_owner_of(MPI_Session handle) {
  if (const std::shared_ptr<session>* found = open_sessions.find(handle)) return *found;
  return error_owner_of(MPI_COMM_NULL);
}

void Session_get_info(MPI_Session session, MPI_Info* info_used) {
  MPI_Info& result = required(info_used, "info_used");
  result = new_info(session_of(session)->hints);
}

void Session_set_errhandler(MPI_Session session, MPI_Errhandler errhandler) {
  session_of(session)->set_handler(errhandler);
}

void Session_get_errhandler(MPI_Session session, MPI_Errhandler* errhandler) {
  MPI_Errhandler& result = required(errhandler, "errhandler");
  result = session_of(session)->get_handler();
}

void Session_call_errhandler(MPI_Session session, int errorcode) {
  session_of(session)->raise(errorcode);
}

} // namespace herald::mpi
