// What MPI 3.0 removed, and MPICH has kept.

#include <optional>
#include <vector>

#include "api/mpi/abi/mpich/arguments.hpp"
#include "api/mpi/abi/mpich/special_cases.hpp"

namespace herald::abi::mpich {

HERALD_MPICH_EXPORT(Error, MPI_Address, (const void* location, MPI_Aint* address)) {
  return from_standard<Error>(Get_address(location, address));
}

HERALD_MPICH_EXPORT(Error, MPI_Errhandler_create,
                    (Comm_errhandler_function * user_fn, Errhandler* errhandler)) {
  return from_standard<Error>(Comm_create_errhandler(user_fn, out(errhandler)));
}

HERALD_MPICH_EXPORT(Error, MPI_Errhandler_get, (Comm comm, Errhandler* errhandler)) {
  return from_standard<Error>(Comm_get_errhandler(to_standard(comm), out(errhandler)));
}

HERALD_MPICH_EXPORT(Error, MPI_Errhandler_set, (Comm comm, Errhandler errhandler)) {
  return from_standard<Error>(Comm_set_errhandler(to_standard(comm), to_standard(errhandler)));
}

HERALD_MPICH_EXPORT(Error, MPI_Type_hindexed,
                    (int count, const int* lengths, const MPI_Aint* displacements, Datatype old,
                     Datatype* made)) {
  return from_standard<Error>(
      Type_create_hindexed(count, lengths, displacements, to_standard(old), out(made)));
}

HERALD_MPICH_EXPORT(Error, MPI_Type_hvector,
                    (int count, int length, MPI_Aint stride, Datatype old, Datatype* made)) {
  return from_standard<Error>(
      Type_create_hvector(count, length, stride, to_standard(old), out(made)));
}

HERALD_MPICH_EXPORT(Error, MPI_Type_struct,
                    (int count, const int* lengths, const MPI_Aint* displacements,
                     const Datatype* types, Datatype* made))
try {
  return from_standard<Error>(
      Type_create_struct(count, lengths, displacements, in(types, count), out(made)));
} catch (const std::bad_alloc&) {
  return no_memory("MPI_Type_struct");
}

HERALD_MPICH_EXPORT(Error, MPI_Type_extent, (Datatype type, MPI_Aint* extent)) {
  MPI_Aint lb = 0;
  return from_standard<Error>(Type_get_extent(to_standard(type), &lb, extent));
}

HERALD_MPICH_EXPORT(Error, MPI_Type_lb, (Datatype type, MPI_Aint* lb)) {
  MPI_Aint extent = 0;
  return from_standard<Error>(Type_get_extent(to_standard(type), lb, &extent));
}

HERALD_MPICH_EXPORT(Error, MPI_Type_ub, (Datatype type, MPI_Aint* ub)) {
  MPI_Aint extent = 0;
  const int code = Type_get_extent(to_standard(type), ub, &extent);
  if (code == MPI_SUCCESS) *ub += extent;
  return from_standard<Error>(code);
}

/// The markers MPI_LB and MPI_UB set a bound of the structure that they are in, as resizing does.
int Type_create_struct(int count, const int* lengths, const MPI_Aint* displacements,
                       const MPI_Datatype* types, MPI_Datatype* made) {
  MPI_Datatype lower_marker = to_standard(Datatype{0x4c000010});
  MPI_Datatype upper_marker = to_standard(Datatype{0x4c000011});
  const auto is_marker = [&](MPI_Datatype each) {
    return each == lower_marker || each == upper_marker;
  };
  if (count <= 0 || lengths == nullptr || displacements == nullptr || types == nullptr ||
      std::none_of(types, types + count, is_marker))
    return abi::Type_create_struct(count, lengths, displacements, types, made);

  std::vector<int> data_lengths(lengths, lengths + count);
  std::vector<MPI_Datatype> data_types(types, types + count);
  std::optional<MPI_Aint> lower;
  std::optional<MPI_Aint> upper;
  for (std::size_t i = 0; i < data_types.size(); ++i) {
    if (!is_marker(types[i])) continue;
    const MPI_Aint place = displacements[i];
    if (lengths[i] > 0 && types[i] == lower_marker) lower = std::min(lower.value_or(place), place);
    if (lengths[i] > 0 && types[i] == upper_marker) upper = std::max(upper.value_or(place), place);
    data_lengths[i] = 0;
    data_types[i] = MPI_BYTE;
  }
  MPI_Datatype data = MPI_DATATYPE_NULL;
  int code =
      abi::Type_create_struct(count, data_lengths.data(), displacements, data_types.data(), &data);
  if (code != MPI_SUCCESS) return code;
  MPI_Aint lb = 0;
  MPI_Aint extent = 0;
  Type_get_extent(data, &lb, &extent);
  const MPI_Aint from = lower.value_or(lb);
  code = Type_create_resized(data, from, upper.value_or(lb + extent) - from, made);
  Type_free(&data);
  return code;
}

} // namespace herald::abi::mpich
