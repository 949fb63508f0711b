#pragma once

// How an MPI function fails: its body throws, and errors/boundary.hpp turns that into an error
// code.

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "generated/functions.hpp"

namespace herald::mpi {

class error_owner;

struct failure : std::runtime_error {
  failure(int error_class, const std::string& message, std::shared_ptr<error_owner> object = {})
      : runtime_error(message), code(error_class), concerns(std::move(object)) {}

  int code;

  /// The object whose handler is called, where that is not the call's own argument.
  std::shared_ptr<error_owner> concerns;

  bool caused_by_peer = false;

  /// Ranks' collective calls differ. That ends the job unless the program has chosen a handler.
  bool is_mismatch = false;
};

[[noreturn]] void throw_failure(int error_class, fmt::string_view format, fmt::format_args values);

/// Ends the MPI call with an error. The message names the argument; the boundary adds the call.
template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void fail(int error_class,
                                                 fmt::format_string<Values...> format,
                                                 Values... values) {
  throw_failure(error_class, format, fmt::make_format_args(values...));
}

/// The call that this thread is in, for error messages and for `herald top`.
[[gnu::tls_model("initial-exec")]] inline thread_local constinit const char* current_call = "";

/// Set on the threads that the facade starts, which must not run the program's callbacks.
inline thread_local constinit bool on_library_thread = false;

} // namespace herald::mpi
