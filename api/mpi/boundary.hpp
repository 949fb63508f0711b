#pragma once

// The one place where failures become MPI error codes. An MPI function's body just throws.

#include <memory>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "generated/functions.hpp"

#define HERALD_MPI_ENTRY extern "C" __attribute__((visibility("default")))

namespace herald::mpi {

struct communicator;

struct failure : std::runtime_error {
  failure(int error_class, const std::string& message, std::shared_ptr<communicator> comm = {})
      : runtime_error(message), code(error_class), concerns(std::move(comm)) {}

  int code;

  /// The communicator whose handler is called, where that is not the call's own argument.
  std::shared_ptr<communicator> concerns;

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

/// Hands the exception in flight to an error handler, and returns its error class.
int report(const char* call, MPI_Comm comm) noexcept;

template <class Body>
int boundary(const char* call, MPI_Comm comm, Body body) noexcept {
  try {
    body();
    return MPI_SUCCESS;
  } catch (...) {
    return report(call, comm);
  }
}

/// The call that this thread is in, for those who watch.
[[gnu::tls_model("initial-exec")]] inline thread_local constinit const char* current_call = "";

/// For all calls but those that start a request, which never wait and have no time to spare.
template <class Body>
int named_boundary(const char* call, MPI_Comm comm, Body body) noexcept {
  const char* const outer = std::exchange(current_call, call); // A callback may make calls too.
  const int code = boundary(call, comm, body);
  current_call = outer;
  return code;
}

/// Stands for a communicator in calls whose errors are returned, with no handler.
inline constexpr struct caller_tag {
} the_caller;

int unsupported(const char* call, MPI_Comm comm) noexcept;
int unsupported(const char* call, caller_tag) noexcept;

} // namespace herald::mpi
