// What MPI 3.0 removed. These have default integers for addresses.

#include <vector>

#include "abi_functions.hpp"
#include "api/mpi/abi/fortran/special_cases.hpp"

namespace herald::abi::fortran {
namespace {

std::vector<MPI_Aint> widened(const int* displacements, int count) {
  return {displacements, displacements + std::max(count, 0)};
}

/// Gives what `choose` makes of a type's lower bound and extent.
template <class Choose>
Error give_bound(const char* call, Datatype type, int* result, Choose choose) {
  MPI_Aint lb = 0;
  MPI_Aint extent = 0;
  if (const Error code = pmpi_names::Type_get_extent(type, &lb, &extent); code != success)
    return code;
  *result = static_cast<int>(choose(lb, extent));
  if (*result == choose(lb, extent)) return success;
  return from_standard<Error>(refuse(call, MPI_ERR_VALUE_TOO_LARGE,
                                     "the result needs MPI_Type_get_extent's wider integers"));
}

} // namespace

/// The lower half is enough for the differences that programs take of these.
Error Address(const void* location, int* address) {
  *address = static_cast<int>(reinterpret_cast<MPI_Aint>(location));
  return success;
}

Error Errhandler_create(procedure user_fn, Errhandler* errhandler) {
  return fortran::Comm_create_errhandler(user_fn, errhandler);
}

Error Errhandler_get(Comm comm, Errhandler* errhandler) {
  return pmpi_names::Comm_get_errhandler(comm, errhandler);
}

Error Errhandler_set(Comm comm, Errhandler errhandler) {
  return pmpi_names::Comm_set_errhandler(comm, errhandler);
}

Error Type_extent(Datatype type, int* extent) {
  return give_bound("MPI_Type_extent", type, extent, [](MPI_Aint, MPI_Aint all) { return all; });
}

Error Type_lb(Datatype type, int* displacement) {
  return give_bound("MPI_Type_lb", type, displacement, [](MPI_Aint lb, MPI_Aint) { return lb; });
}

Error Type_ub(Datatype type, int* displacement) {
  return give_bound("MPI_Type_ub", type, displacement, std::plus());
}

Error Type_hvector(int count, int length, int stride, Datatype old, Datatype* made) {
  return pmpi_names::Type_create_hvector(count, length, stride, old, made);
}

Error Type_hindexed(int count, const int* lengths, const int* displacements, Datatype old,
                    Datatype* made) {
  return pmpi_names::Type_create_hindexed(count, lengths, widened(displacements, count).data(), old,
                                          made);
}

Error Type_struct(int count, const int* lengths, const int* displacements, const Datatype* types,
                  Datatype* made) {
  return pmpi_names::Type_create_struct(count, lengths, widened(displacements, count).data(), types,
                                        made);
}

} // namespace herald::abi::fortran
