#pragma once

// The one place where failures become MPI error codes. An MPI function's body just throws.

#include <memory>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "generated/functions.hpp"

#define HERALD_MPI_ENTRY extern "C" __attribute__((visibility("default")))

namespace herald::mpi {

class error_owner;

struct failure : std::runtime_error {
  failure(int error_class, const std::string& message, std::shared_ptr<error_owner> object = {})
      : runtime_error(message), code(error_class), concerns(std::move(object)) {}

  int code;

  /// The object whose handler is called, where that is not the call's own argument.
  std::shared_ptr<error_owner> concerns;

  bool caused_by_peer = false;
};

[[noreturn]] void throw_failure(int error_class, fmt::string_view format, fmt::format_args values);

/// Ends the MPI call with an error. The message names the argument; the boundary adds the call.
template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void fail(int error_class,
                                                 fmt::format_string<Values...> format,
                                                 Values... values) {
  throw_failure(error_class, format, fmt::make_format_args(values...));
}

/// Whose handler hears of an error in a call on this handle, valid or not. Null stands for the
/// initial handler.
std::shared_ptr<error_owner> answerable(MPI_Comm handle);
std::shared_ptr<error_owner> answerable(MPI_File handle);
std::shared_ptr<error_owner> answerable(MPI_Group handle);
std::shared_ptr<error_owner> answerable(MPI_Session handle);
std::shared_ptr<error_owner> answerable(MPI_Win handle);

/// Hands the exception in flight to an error handler, and returns its error code. A program's
/// handler may throw in its turn.
int report(const char* call, const std::shared_ptr<error_owner>& by_default);

template <class Handle>
[[gnu::cold, gnu::noinline]] int report(const char* call, Handle subject) {
  return report(call, answerable(subject));
}

template <class Handle, class Body>
int boundary(const char* call, Handle subject, Body body) {
  try {
    body();
    return MPI_SUCCESS;
  } catch (...) {
    return report(call, subject);
  }
}

/// The call that this thread is in, for those who watch.
[[gnu::tls_model("initial-exec")]] inline thread_local constinit const char* current_call = "";

/// Set on the threads that the facade starts, which must not run the program's callbacks.
inline thread_local constinit bool on_library_thread = false;

/// For all calls but those that start a request, which never wait and have no time to spare.
template <class Handle, class Body>
int named_boundary(const char* call, Handle subject, Body body) {
  struct naming {
    ~naming() { current_call = outer; } // A callback may make calls too.
    const char* outer;
  };
  const naming named{std::exchange(current_call, call)};
  return boundary(call, subject, body);
}

} // namespace herald::mpi
