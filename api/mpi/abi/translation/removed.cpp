// What MPI 3.0 removed, and the other libraries have kept.

#include "api/mpi/abi/translation/arguments.hpp"
#include "api/mpi/abi/translation/special_cases.hpp"

namespace herald::abi::translation {

HERALD_EXPORT(Error, MPI_Address, (const void* location, MPI_Aint* address)) {
  return from_standard<Error>(Get_address(location, address));
}

HERALD_EXPORT(Error, MPI_Errhandler_create,
              (Comm_errhandler_function * user_fn, Errhandler* errhandler)) {
  return from_standard<Error>(Comm_create_errhandler(user_fn, out(errhandler)));
}

HERALD_EXPORT(Error, MPI_Errhandler_get, (Comm comm, Errhandler* errhandler)) {
  return from_standard<Error>(Comm_get_errhandler(to_standard(comm), out(errhandler)));
}

HERALD_EXPORT(Error, MPI_Errhandler_set, (Comm comm, Errhandler errhandler)) {
  return from_standard<Error>(Comm_set_errhandler(to_standard(comm), to_standard(errhandler)));
}

HERALD_EXPORT(Error, MPI_Type_hindexed,
              (int count, const int* lengths, const MPI_Aint* displacements, Datatype old,
               Datatype* made)) {
  return from_standard<Error>(
      Type_create_hindexed(count, lengths, displacements, to_standard(old), out(made)));
}

HERALD_EXPORT(Error, MPI_Type_hvector,
              (int count, int length, MPI_Aint stride, Datatype old, Datatype* made)) {
  return from_standard<Error>(
      Type_create_hvector(count, length, stride, to_standard(old), out(made)));
}

HERALD_EXPORT(Error, MPI_Type_struct,
              (int count, const int* lengths, const MPI_Aint* displacements, const Datatype* types,
               Datatype* made))
try {
  return from_standard<Error>(
      Type_create_struct(count, lengths, displacements, in(types, count), out(made)));
} catch (const std::bad_alloc&) {
  return no_memory("MPI_Type_struct");
}

HERALD_EXPORT(Error, MPI_Type_extent, (Datatype type, MPI_Aint* extent)) {
  MPI_Aint lb = 0;
  return from_standard<Error>(Type_get_extent(to_standard(type), &lb, extent));
}

HERALD_EXPORT(Error, MPI_Type_lb, (Datatype type, MPI_Aint* lb)) {
  MPI_Aint extent = 0;
  return from_standard<Error>(Type_get_extent(to_standard(type), lb, &extent));
}

HERALD_EXPORT(Error, MPI_Type_ub, (Datatype type, MPI_Aint* ub)) {
  MPI_Aint extent = 0;
  const int code = Type_get_extent(to_standard(type), ub, &extent);
  if (code == MPI_SUCCESS) *ub += extent;
  return from_standard<Error>(code);
}

} // namespace herald::abi::translation
