#pragma once

// What the adapters for callbacks in C and in Fortran share.

#include <memory>

#include "api/mpi/abi/translation/values.hpp"

namespace herald::abi::translation {

/// Makes a call that takes over a copy of `callbacks` if it succeeds.
template <class Callbacks, class Call>
int hand_over(const Callbacks& callbacks, Call call) {
  auto copy = std::make_unique<Callbacks>(callbacks);
  const int code = call(copy.get());
  if (code == MPI_SUCCESS) (void)copy.release();
  return code;
}

/// Has a generalised request's `query` fill a status in the ABI's form, and returns its code. The
/// status's error may not have been set, and only a callback that sets one changes it.
template <class Query>
int let_fill(MPI_Status& status, Query query) {
  Status seen{};
  set_all_but_error(seen, status);
  const Error code = query(&seen);
  const int before = status.MPI_ERROR;
  status = to_standard(seen);
  if (seen.error == success) status.MPI_ERROR = before;
  return to_standard(code);
}

} // namespace herald::abi::translation
