// What only Open MPI's ABI has, and Herald can serve.

#include "abi_special_cases.hpp"
#include "api/mpi/abi/translation/arguments.hpp"

#define HERALD_DEFINE_OBJECT(name, standard, fortran) \
  alignas(8) char(name)[HERALD_OBJECT_BYTES(standard)];
HERALD_OPEN_MPI_OBJECTS(HERALD_DEFINE_OBJECT)

namespace herald::abi::translation {

int Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm) {
  // From OMPI_COMM_TYPE_HWTHREAD, which is 1. Open MPI too takes a board and a unit for the host.
  constexpr std::array parts{"PU", "Core", "L1Cache", "L2Cache", "L3Cache", "Package", "NUMANode"};
  constexpr int cluster = 11;
  if (split_type < 1 || split_type > cluster)
    return abi::Comm_split_type(comm, split_type, key, info, newcomm);
  if (split_type == cluster) return Comm_split(comm, 0, key, newcomm);
  if (std::cmp_greater(split_type, parts.size()))
    return abi::Comm_split_type(comm, MPI_COMM_TYPE_SHARED, key, info, newcomm);

  MPI_Info hints = MPI_INFO_NULL;
  int code = info != MPI_INFO_NULL ? Info_dup(info, &hints) : Info_create(&hints);
  if (code != MPI_SUCCESS) return code;
  Info_set(hints, "mpi_hw_resource_type", parts.at(static_cast<std::size_t>(split_type) - 1));
  code = abi::Comm_split_type(comm, MPI_COMM_TYPE_HW_GUIDED, key, hints, newcomm);
  Info_free(&hints);
  // A process that is bound to no one such part shares none, but Open MPI gives it a communicator.
  if (code != MPI_SUCCESS || *newcomm != MPI_COMM_NULL) return code;
  return Comm_split(MPI_COMM_SELF, 0, 0, newcomm);
}

} // namespace herald::abi::translation
