#pragma once

// The one place where failures become MPI error codes. An MPI function's body just throws.

#include <memory>
#include <utility>

#include "api/mpi/common/failure.hpp"

#define HERALD_MPI_ENTRY extern "C" __attribute__((visibility("default")))

namespace herald::mpi {

/// The object whose error handler is called when a call on this handle fails. The handle may be
/// invalid. Null stands for the initial handler. The folder that owns a kind of handle defines its
/// overload.
std::shared_ptr<error_owner> error_owner_of(MPI_Comm handle);
std::shared_ptr<error_owner> error_owner_of(MPI_File handle);
std::shared_ptr<error_owner> error_owner_of(MPI_Group handle);
std::shared_ptr<error_owner> error_owner_of(MPI_Session handle);
std::shared_ptr<error_owner> error_owner_of(MPI_Win handle);

/// Hands the exception in flight to an error handler, and returns its error code. A program's
/// handler may throw in its turn.
int report(const char* call, const std::shared_ptr<error_owner>& by_default);

template <class Handle>
[[gnu::cold, gnu::noinline]] int report(const char* call, Handle subject) {
  return report(call, error_owner_of(subject));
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
