#pragma once

// The routines that do not simply call their C function. The generated code has converted all that
// the tables describe.

#include "api/mpi/abi/fortran/arguments.hpp"

namespace herald::abi::fortran {

// In callbacks.cpp.

Error Op_create(procedure user_fn, int commute, Op* op);
Error Op_create_c(procedure user_fn, int commute, Op* op);

Error Comm_create_errhandler(procedure user_fn, Errhandler* errhandler);
Error File_create_errhandler(procedure user_fn, Errhandler* errhandler);
Error Session_create_errhandler(procedure user_fn, Errhandler* errhandler);
Error Win_create_errhandler(procedure user_fn, Errhandler* errhandler);

Error Grequest_start(procedure query, procedure release, procedure cancel, MPI_Aint* state,
                     Request* request);

Error Register_datarep(const char* datarep, procedure read, procedure write, procedure extent,
                       const MPI_Aint* state);
Error Register_datarep_c(const char* datarep, procedure read, procedure write, procedure extent,
                         const MPI_Aint* state);

Error Request_on_complete(Request* request, procedure callback, const MPI_Aint* data);

/// What MPI_CONVERSION_FN_NULL stands for.
extern "C" void no_conversion();

// In attributes.cpp.

Error Keyval_create(procedure copy, procedure drop, Keyval* keyval, const int* state);
Error Comm_create_keyval(procedure copy, procedure drop, Keyval* keyval, const MPI_Aint* state);
Error Type_create_keyval(procedure copy, procedure drop, Keyval* keyval, const MPI_Aint* state);
Error Win_create_keyval(procedure copy, procedure drop, Keyval* keyval, const MPI_Aint* state);

Error Attr_put(Comm comm, Keyval keyval, const int* value);
Error Comm_set_attr(Comm comm, Keyval keyval, const MPI_Aint* value);
Error Type_set_attr(Datatype type, Keyval keyval, const MPI_Aint* value);
Error Win_set_attr(Win win, Keyval keyval, const MPI_Aint* value);

Error Attr_get(Comm comm, Keyval keyval, int* value, int* flag);
Error Comm_get_attr(Comm comm, Keyval keyval, MPI_Aint* value, int* flag);
Error Type_get_attr(Datatype type, Keyval keyval, MPI_Aint* value, int* flag);
Error Win_get_attr(Win win, Keyval keyval, MPI_Aint* value, int* flag);

// In removed.cpp.

Error Address(const void* location, int* address);
Error Errhandler_create(procedure user_fn, Errhandler* errhandler);
Error Errhandler_get(Comm comm, Errhandler* errhandler);
Error Errhandler_set(Comm comm, Errhandler errhandler);
Error Type_extent(Datatype type, int* extent);
Error Type_lb(Datatype type, int* displacement);
Error Type_ub(Datatype type, int* displacement);
Error Type_hvector(int count, int length, int stride, Datatype old, Datatype* made);
Error Type_hindexed(int count, const int* lengths, const int* displacements, Datatype old,
                    Datatype* made);
Error Type_struct(int count, const int* lengths, const int* displacements, const Datatype* types,
                  Datatype* made);

} // namespace herald::abi::fortran
