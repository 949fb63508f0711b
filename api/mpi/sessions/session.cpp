// Sessions. They all share the process's one runtime, so each is little more than an error handler.

#include "api/mpi/sessions/session.hpp"

#include "api/mpi/communicators/group.hpp"
#include "api/mpi/environment/lifetime.hpp"
#include "api/mpi/requests/event_loop.hpp"
#include "api/mpi/requests/request.hpp"

namespace herald::mpi {
namespace {

constinit handle_table<MPI_Session, std::shared_ptr<session>> open_sessions;

std::string thread_level_in(const info_object& wishes) {
  const std::string* level = wishes.find("thread_level");
  if (level == nullptr) return "MPI_THREAD_MULTIPLE";
  for (const char* known : {"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED", "MPI_THREAD_SERIALIZED",
                            "MPI_THREAD_MULTIPLE"}) {
    if (*level == known) return known;
  }
  fail(MPI_ERR_INFO_VALUE, "info has thread_level \"{}\", which is no thread level", *level);
}

/// Host memory is all that Herald takes. A program looks for the very words that it asked with.
std::string memory_kinds_in(const info_object& wishes) {
  std::string kinds = "mpi,system";
  const std::string* wanted = wishes.find(memory_kinds_key);
  for (const char* kind : {"mpi:alloc_mem", "mpi:win_allocate", "mpi:win_allocate_shared"}) {
    if (wanted != nullptr &&
        fmt::format(",{},", *wanted).find(fmt::format(",{},", kind)) != std::string::npos)
      kinds += fmt::format(",{}", kind);
  }
  return kinds;
}

} // namespace

const std::shared_ptr<session>& session_of(MPI_Session handle) {
  const std::shared_ptr<session>* found = open_sessions.find(handle);
  if (found == nullptr)
    fail_handle(MPI_ERR_SESSION, "session", handle == MPI_SESSION_NULL, "MPI_SESSION_NULL");
  return *found;
}

std::shared_ptr<error_owner> answerable(MPI_Session handle) {
  if (const std::shared_ptr<session>* found = open_sessions.find(handle)) return *found;
  return answerable(MPI_COMM_NULL);
}

std::shared_ptr<error_owner> answerable(MPI_Group handle) {
  try {
    if (const std::shared_ptr<session>& origin = group_of(handle).origin) return origin;
  } catch (const failure&) {
    // The handle is what is wrong.
  }
  return answerable(MPI_COMM_NULL);
}

void Session_init(MPI_Info info, MPI_Errhandler errhandler, MPI_Session* session) {
  const auto made = std::make_shared<mpi::session>(policy_for(object_kind::session, errhandler));
  under_handler_of(made, [&] {
    MPI_Session& result = required(session, "session") = MPI_SESSION_NULL;
    const info_object wishes = hints_in(info);
    made->hints.set("thread_level", thread_level_in(wishes));
    made->hints.set(memory_kinds_key, memory_kinds_in(wishes));
    begin_session();
    result = made->handle = open_sessions.add(made).handle;
  });
}

void Session_finalize(MPI_Session* session) {
  MPI_Session& handle = required(session, "session");
  const std::shared_ptr<mpi::session> ended = session_of(handle);
  under_handler_of(ended, [&] {
    if (core().inherited()) return; // As from an exit handler in a forked child, which is no rank.
    if (in_completion_callback()) fail(MPI_ERR_OTHER, "called from a completion callback");
    // The program may reuse the memory of these as soon as this call returns.
    Session_flush_buffer(handle);
    finish_freed_requests(*ended);
    ended->buffer.reset();
    end_session();
  });
  open_sessions.remove(std::exchange(handle, MPI_SESSION_NULL));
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
