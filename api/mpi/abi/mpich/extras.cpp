// What only MPICH's ABI has, and Herald can serve.

#include "api/mpi/abi/translation/arguments.hpp"

namespace herald::abi::translation {

// These constants are variables, so they can hold the standard's values.

#define HERALD_VARIABLE(name) \
  [[gnu::visibility("default")]] const void* exported_##name asm(#name) = name

HERALD_VARIABLE(MPI_UNWEIGHTED);
HERALD_VARIABLE(MPI_WEIGHTS_EMPTY);
HERALD_VARIABLE(MPI_T_PVAR_ALL_HANDLES);

// The names that MPI 4.1's functions had before it.

HERALD_EXPORT(Error, MPIX_Delete_error_class, (Error error_class)) {
  return from_standard<Error>(Remove_error_class(to_standard(error_class)));
}
HERALD_EXPORT(Error, MPIX_Delete_error_code, (Error code)) {
  return from_standard<Error>(Remove_error_code(to_standard(code)));
}
HERALD_EXPORT(Error, MPIX_Delete_error_string, (Error code)) {
  return from_standard<Error>(Remove_error_string(to_standard(code)));
}

} // namespace herald::abi::translation
