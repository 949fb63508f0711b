// Error handlers, and how a failure reaches one. They outlive MPI_Finalize, as sessions may.

#include "api/mpi/errors/error_handler.hpp"

#include <cstdio>
#include <mutex>
#include <new>
#include <vector>

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/common/handle_table.hpp"
#include "api/mpi/common/library.hpp"
#include "api/mpi/errors/boundary.hpp"
#include "api/mpi/errors/error_text.hpp"

namespace herald::mpi {
namespace {

/// The table's own reference is weak, and `held` stands for the program's variables. A slot whose
/// handler has gone is reclaimed when the program next frees one.
struct registration {
  std::weak_ptr<user_handler> handler;
  std::shared_ptr<user_handler> held;
  int variables;
};

std::mutex handlers_mutex; ///< Guards the table, and every object's policy.
constinit handle_table<MPI_Errhandler, registration> handlers;
std::vector<MPI_Errhandler> released;

bool is_predefined(MPI_Errhandler handle) {
  return handle == MPI_ERRORS_ARE_FATAL || handle == MPI_ERRORS_ABORT ||
         handle == MPI_ERRORS_RETURN;
}

registration& registration_of(MPI_Errhandler handle) {
  registration* found = handlers.find(handle);
  if (found == nullptr || found->handler.expired()) {
    fail_handle(MPI_ERR_ERRHANDLER, "errhandler", handle == MPI_ERRHANDLER_NULL,
                "MPI_ERRHANDLER_NULL");
  }
  return *found;
}

error_policy checked_policy(object_kind kind, MPI_Errhandler handle) {
  if (is_predefined(handle)) return {handle, nullptr, true};
  const std::shared_ptr<user_handler> user = registration_of(handle).handler.lock();
  if (user->kind != kind) fail(MPI_ERR_ARG, "errhandler was made for another kind of object");
  return {handle, user, true};
}

template <class Handle>
void create_handler(object_kind kind, void (*function)(Handle*, int*, ...), const char* name,
                    MPI_Errhandler* errhandler) {
  const auto call = [](void* object, int* code, void* context) {
    auto handle = static_cast<Handle>(object);
    reinterpret_cast<decltype(function)>(context)(&handle, code);
  };
  add_handler({kind, call, reinterpret_cast<void*>(function)}, name, errhandler);
}

/// Carries what a handler has thrown past the boundary of the call that asked for that handler.
struct thrown_by_handler {
  std::exception_ptr what;
};

/// Returns the call's error code, which a file's handler may change.
int invoke(const error_owner* object, const failure& cause, const std::string& text) {
  const int code = cause.code;
  const error_policy policy = object != nullptr ? object->policy() : error_policy{};
  if (policy.user) {
    int told = code;
    policy.user->call(object->own_handle(), &told, policy.user->context);
    if (policy.user->kind == object_kind::file) return told;
  } else if (policy.handle != MPI_ERRORS_RETURN || (cause.is_mismatch && !policy.chosen)) {
    const std::string who =
        running_core != nullptr ? fmt::format("rank {}: ", running_core->job().place().rank) : "";
    std::fputs(fmt::format("herald: {}{} ({})\n", who, text, name_of_error(code)).c_str(), stderr);
    // An exit status has eight bits, and launchers keep only those.
    abort_job(code > 0 && code < 256 ? code : 1, cause.caused_by_peer);
  }
  return code;
}

} // namespace

void add_handler(const user_handler& handler, const char* name, MPI_Errhandler* errhandler) {
  MPI_Errhandler& result = required(errhandler, "errhandler");
  required(static_cast<char*>(handler.context), name);
  const auto shared = std::make_shared<user_handler>(handler);
  const std::scoped_lock lock(handlers_mutex);
  result = handlers.add(registration{shared, shared, 1}).handle;
}

failure current_failure() {
  try {
    throw;
  } catch (const failure& thrown) {
    return thrown;
  } catch (const std::bad_alloc&) {
    if (running_core != nullptr) running_core->free_spare_memory();
    return {MPI_ERR_NO_MEM, "out of memory"};
  } catch (const std::exception& thrown) {
    return {MPI_ERR_OTHER, thrown.what()};
  } catch (...) {
    return {MPI_ERR_UNKNOWN, "a callback threw an exception"};
  }
}

int report(const char* call, const std::shared_ptr<error_owner>& by_default) {
  try {
    throw;
  } catch (const thrown_by_handler& passing) {
    std::rethrow_exception(passing.what);
  } catch (...) {
    // Any other is this call's failure.
  }
  const failure cause = current_failure();
  const std::string text = fmt::format("{}: {}", call, cause.what());
  remember_error(cause.code, text);
  return invoke((cause.concerns ? cause.concerns : by_default).get(), cause, text);
}

error_policy policy_for(object_kind kind, MPI_Errhandler errhandler) {
  const std::scoped_lock lock(handlers_mutex);
  return checked_policy(kind, errhandler);
}

error_policy error_owner::policy() const {
  const std::scoped_lock lock(handlers_mutex);
  return policy_;
}

void error_owner::set_handler(MPI_Errhandler errhandler) {
  const std::scoped_lock lock(handlers_mutex);
  policy_ = checked_policy(kind_, errhandler);
}

MPI_Errhandler error_owner::get_handler() const {
  const std::scoped_lock lock(handlers_mutex);
  if (policy_.user) {
    registration& entry = registration_of(policy_.handle);
    if (entry.variables++ == 0) std::erase(released, policy_.handle);
    entry.held = policy_.user;
  }
  return policy_.handle;
}

void error_owner::raise(int errorcode) const {
  const std::string text = fmt::format("{}: raised by the program", current_call);
  try {
    invoke(this, {errorcode, text}, text);
  } catch (...) {
    throw thrown_by_handler{std::current_exception()};
  }
}

void Comm_create_errhandler(MPI_Comm_errhandler_function* comm_errhandler_fn,
                            MPI_Errhandler* errhandler) {
  create_handler(object_kind::communicator, comm_errhandler_fn, "comm_errhandler_fn", errhandler);
}

void File_create_errhandler(MPI_File_errhandler_function* file_errhandler_fn,
                            MPI_Errhandler* errhandler) {
  create_handler(object_kind::file, file_errhandler_fn, "file_errhandler_fn", errhandler);
}

void Session_create_errhandler(MPI_Session_errhandler_function* session_errhandler_fn,
                               MPI_Errhandler* errhandler) {
  create_handler(object_kind::session, session_errhandler_fn, "session_errhandler_fn", errhandler);
}

void Win_create_errhandler(MPI_Win_errhandler_function* win_errhandler_fn,
                           MPI_Errhandler* errhandler) {
  create_handler(object_kind::window, win_errhandler_fn, "win_errhandler_fn", errhandler);
}

void Errhandler_free(MPI_Errhandler* errhandler) {
  MPI_Errhandler& handle = required(errhandler, "errhandler");
  if (!is_predefined(handle)) {
    const std::scoped_lock lock(handlers_mutex);
    registration& entry = registration_of(handle);
    if (entry.variables == 0) fail(MPI_ERR_ERRHANDLER, "errhandler has been freed already");
    if (--entry.variables == 0) {
      entry.held.reset();
      released.push_back(handle);
    }
    std::erase_if(released, [](MPI_Errhandler each) {
      const bool gone = handlers.find(each)->handler.expired();
      if (gone) handlers.remove(each);
      return gone;
    });
  }
  handle = MPI_ERRHANDLER_NULL;
}

} // namespace herald::mpi
