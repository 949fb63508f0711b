// Error handlers, and how a failure reaches one.

#include "api/mpi/error_handler.hpp"

#include <cstdio>
#include <new>

#include "api/mpi/communicator.hpp"
#include "api/mpi/error_text.hpp"

namespace herald::mpi {

struct user_handler {
  void (*call)(MPI_Comm* comm, int* code, void* context);
  void* context;
};

namespace {

/// The table's own reference is weak, and `held` stands for the program's variables. A slot whose
/// handler has gone is reclaimed when the program next frees one.
struct registration {
  std::weak_ptr<user_handler> handler;
  std::shared_ptr<user_handler> held;
  int variables;
};

std::mutex handlers_mutex; ///< Guards the table, and every communicator's policy.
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

/// An error that concerns no communicator goes to MPI_COMM_SELF. Older standards said
/// MPI_COMM_WORLD, so that one is used until the program chooses a handler for MPI_COMM_SELF.
std::shared_ptr<communicator> answerable(MPI_Comm handle) {
  if (running_core == nullptr) return nullptr;
  if (const comm_ref* named = find_communicator(handle)) return *named;
  const comm_ref& self = *find_communicator(MPI_COMM_SELF);
  return policy_of(*self).chosen ? self : *find_communicator(MPI_COMM_WORLD);
}

void invoke(const communicator* comm, int code, const std::string& text, bool caused_by_peer) {
  const error_policy policy = comm != nullptr ? policy_of(*comm) : error_policy{};
  if (policy.user) {
    MPI_Comm handle = comm->handle;
    policy.user->call(&handle, &code, policy.user->context);
  } else if (policy.handle != MPI_ERRORS_RETURN) {
    const std::string who =
        running_core != nullptr ? fmt::format("rank {}: ", running_core->job().place().rank) : "";
    std::fputs(fmt::format("herald: {}{} ({})\n", who, text, class_name(code)).c_str(), stderr);
    abort_job(code, caused_by_peer);
  }
}

constexpr const char* not_built = "Herald does not support this function yet";

} // namespace

failure current_failure() {
  try {
    throw;
  } catch (const failure& thrown) {
    return thrown;
  } catch (const std::bad_alloc&) {
    return {MPI_ERR_NO_MEM, "out of memory"};
  } catch (const std::exception& thrown) {
    return {MPI_ERR_OTHER, thrown.what()};
  } catch (...) {
    return {MPI_ERR_UNKNOWN, "a callback threw an exception"};
  }
}

void throw_failure(int error_class, fmt::string_view format, fmt::format_args values) {
  throw failure(error_class, fmt::vformat(format, values));
}

int report(const char* call, MPI_Comm comm) noexcept {
  const failure cause = current_failure();
  const std::string text = fmt::format("{}: {}", call, cause.what());
  remember_error(cause.code, text);
  invoke((cause.concerns ? cause.concerns : answerable(comm)).get(), cause.code, text,
         cause.caused_by_peer);
  return cause.code;
}

int unsupported(const char* call, MPI_Comm comm) noexcept {
  return boundary(call, comm, [] { throw failure(MPI_ERR_UNSUPPORTED_OPERATION, not_built); });
}

int unsupported(const char* call, caller_tag /*tag*/) noexcept {
  remember_error(MPI_ERR_UNSUPPORTED_OPERATION, fmt::format("{}: {}", call, not_built));
  return MPI_ERR_UNSUPPORTED_OPERATION;
}

error_policy policy_of(const communicator& comm) {
  const std::scoped_lock lock(handlers_mutex);
  return comm.errors;
}

void close_error_handlers() {
  const std::scoped_lock lock(handlers_mutex);
  handlers.clear();
  released.clear();
}

void Comm_create_errhandler(MPI_Comm_errhandler_function* comm_errhandler_fn,
                            MPI_Errhandler* errhandler) {
  MPI_Errhandler& result = required(errhandler, "errhandler");
  const auto handler = std::make_shared<user_handler>(
      user_handler{[](MPI_Comm* comm, int* code, void* function) {
                     reinterpret_cast<MPI_Comm_errhandler_function*>(function)(comm, code);
                   },
                   reinterpret_cast<void*>(&required(comm_errhandler_fn, "comm_errhandler_fn"))});
  const std::scoped_lock lock(handlers_mutex);
  result = handlers.add(registration{handler, handler, 1}).handle;
}

void Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler) {
  communicator& target = *comm_of(comm);
  const std::scoped_lock lock(handlers_mutex);
  target.errors = {errhandler,
                   is_predefined(errhandler) ? nullptr : registration_of(errhandler).handler.lock(),
                   true};
}

void Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler* errhandler) {
  const communicator& target = *comm_of(comm);
  const std::scoped_lock lock(handlers_mutex);
  required(errhandler, "errhandler") = target.errors.handle;
  if (!target.errors.user) return;
  registration& entry = registration_of(target.errors.handle);
  if (entry.variables++ == 0) std::erase(released, target.errors.handle);
  entry.held = target.errors.user;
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

void Comm_call_errhandler(MPI_Comm comm, int errorcode) {
  invoke(comm_of(comm).get(), errorcode, "MPI_Comm_call_errhandler: raised by the program", false);
}

} // namespace herald::mpi
