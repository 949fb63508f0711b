// Starting and ending a session.

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/common/library.hpp"
#include "api/mpi/lifetime/lifetime.hpp"
#include "api/mpi/requests/event_loop.hpp"
#include "api/mpi/requests/request.hpp"
#include "api/mpi/sessions/session.hpp"

namespace herald::mpi {
namespace {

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

void Session_init(MPI_Info info, MPI_Errhandler errhandler, MPI_Session* session) {
  const auto made = std::make_shared<mpi::session>(policy_for(object_kind::session, errhandler));
  under_handler_of(made, [&] {
    MPI_Session& result = required(session, "session") = MPI_SESSION_NULL;
    const info_object wishes = hints_in(info);
    made->hints.set("thread_level", thread_level_in(wishes));
    made->hints.set(memory_kinds_key, memory_kinds_in(wishes));
    begin_session();
    result = add_session(made);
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
  remove_session(std::exchange(handle, MPI_SESSION_NULL));
}

} // namespace herald::mpi
