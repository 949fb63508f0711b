// The symbols that MPICH's ABI has beyond the standard's.

#include <cstdio>
#include <cstdlib>

#include "api/mpi/abi/mpich/arguments.hpp"

namespace herald::abi::mpich {

// These constants are variables, so they can hold the standard's values. Only Fortran passes the
// addresses that stand for its ignored statuses, and so they need only be no status's.

#define HERALD_MPICH_VARIABLE(name, value) \
  [[gnu::visibility("default")]] const void* exported_##name asm(#name) = value

HERALD_MPICH_VARIABLE(MPI_UNWEIGHTED, MPI_UNWEIGHTED);
HERALD_MPICH_VARIABLE(MPI_WEIGHTS_EMPTY, MPI_WEIGHTS_EMPTY);
HERALD_MPICH_VARIABLE(MPI_T_PVAR_ALL_HANDLES, MPI_T_PVAR_ALL_HANDLES);
HERALD_MPICH_VARIABLE(MPI_F_STATUS_IGNORE, nullptr);
HERALD_MPICH_VARIABLE(MPI_F_STATUSES_IGNORE, nullptr);
HERALD_MPICH_VARIABLE(MPI_F08_STATUS_IGNORE, nullptr);
HERALD_MPICH_VARIABLE(MPI_F08_STATUSES_IGNORE, nullptr);

/// What MPI_COMM_DUP_FN and its kin stand for.
extern "C" [[gnu::visibility("default")]] Error MPIR_Dup_fn(int /*owner*/, Keyval /*keyval*/,
                                                            void* /*state*/, void* value,
                                                            void* copied, int* flag) {
  *static_cast<void**>(copied) = value;
  *flag = 1;
  return Error{MPICH_SUCCESS};
}

// A handle is its own Fortran form, and older headers make these conversions casts.

#define HERALD_MPICH_CONVERSIONS(name, Handle)                       \
  HERALD_MPICH_EXPORT(unsigned, MPI_##name##_c2f, (Handle handle)) { \
    return static_cast<unsigned>(handle);                            \
  }                                                                  \
  HERALD_MPICH_EXPORT(Handle, MPI_##name##_f2c, (unsigned number)) { \
    return static_cast<Handle>(number);                              \
  }

HERALD_MPICH_CONVERSIONS(Comm, Comm)
HERALD_MPICH_CONVERSIONS(Errhandler, Errhandler)
HERALD_MPICH_CONVERSIONS(File, File)
HERALD_MPICH_CONVERSIONS(Group, Group)
HERALD_MPICH_CONVERSIONS(Info, Info)
HERALD_MPICH_CONVERSIONS(Message, Message)
HERALD_MPICH_CONVERSIONS(Op, Op)
HERALD_MPICH_CONVERSIONS(Request, Request)
HERALD_MPICH_CONVERSIONS(Session, Session)
HERALD_MPICH_CONVERSIONS(Type, Datatype)
HERALD_MPICH_CONVERSIONS(Win, Win)

// A status is the same five integers in all three forms.

namespace {

Error copy_status(const Status* from, Status* to) {
  if (unless_ignored(from) == nullptr || unless_ignored(to) == nullptr) return Error{MPICH_ERR_ARG};
  *to = *from;
  return Error{MPICH_SUCCESS};
}

} // namespace

#define HERALD_MPICH_STATUS_COPY(name)                                 \
  HERALD_MPICH_EXPORT(Error, name, (const Status* from, Status* to)) { \
    return copy_status(from, to);                                      \
  }

HERALD_MPICH_STATUS_COPY(MPI_Status_c2f)
HERALD_MPICH_STATUS_COPY(MPI_Status_f2c)
HERALD_MPICH_STATUS_COPY(MPI_Status_c2f08)
HERALD_MPICH_STATUS_COPY(MPI_Status_f082c)
HERALD_MPICH_STATUS_COPY(MPI_Status_f2f08)
HERALD_MPICH_STATUS_COPY(MPI_Status_f082f)

// Programs ask these before they pass a GPU's memory. Herald takes only the host's.

HERALD_MPICH_EXPORT(int, MPIX_Query_cuda_support, ()) {
  return 0;
}
HERALD_MPICH_EXPORT(int, MPIX_Query_hip_support, ()) {
  return 0;
}
HERALD_MPICH_EXPORT(int, MPIX_Query_ze_support, ()) {
  return 0;
}
HERALD_MPICH_EXPORT(Error, MPIX_GPU_query_support, (int /*kind*/, int* is_supported)) {
  *is_supported = 0;
  return Error{MPICH_SUCCESS};
}

// MPICH's mpicxx links every program to the library of MPI-2's C++ bindings, which does not load
// without these. It calls them only for C++ callbacks, and ignores what some of them return.

#define HERALD_MPICH_LACKS(name)                                                 \
  extern "C" [[gnu::visibility("default")]] void name() {                        \
    std::fputs("herald: the program needs " #name                                \
               ", which is MPICH's own. MPI's C++ "                              \
               "bindings use it for callbacks; use the C functions for those\n", \
               stderr);                                                          \
    abi::Abort(MPI_COMM_WORLD, MPI_ERR_ABI);                                     \
  }

HERALD_MPICH_LACKS(MPII_Errhandler_set_cxx)
HERALD_MPICH_LACKS(MPII_Keyval_set_proxy)
HERALD_MPICH_LACKS(MPII_Op_set_cxx)
HERALD_MPICH_LACKS(MPIX_Comm_create_errhandler_x)
HERALD_MPICH_LACKS(MPIX_File_create_errhandler_x)
HERALD_MPICH_LACKS(MPIX_Op_create_x)
HERALD_MPICH_LACKS(MPIX_Win_create_errhandler_x)

} // namespace herald::abi::mpich
