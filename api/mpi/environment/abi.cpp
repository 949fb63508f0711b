// Questions about the ABI. The Fortran datatypes are gfortran's, and no binding can change that.

#include <bit>
#include <cstring>

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/info/info.hpp"

namespace herald::mpi {
namespace {

std::size_t logical_bytes(int logical_size) {
  const auto bytes = static_cast<std::size_t>(logical_size);
  if (!std::has_single_bit(bytes) || bytes > 16)
    fail(MPI_ERR_ARG, "logical_size is {}, but must be 1, 2, 4, 8 or 16", logical_size);
  return bytes;
}

} // namespace

void Abi_get_version(int* abi_major, int* abi_minor) {
  required(abi_major, "abi_major") = MPI_ABI_VERSION;
  required(abi_minor, "abi_minor") = MPI_ABI_SUBVERSION;
}

void Abi_get_info(MPI_Info* info) {
  MPI_Info& result = required(info, "info");
  info_object sizes;
  sizes.set("mpi_aint_size", std::to_string(sizeof(MPI_Aint)));
  sizes.set("mpi_count_size", std::to_string(sizeof(MPI_Count)));
  sizes.set("mpi_offset_size", std::to_string(sizeof(MPI_Offset)));
  result = new_info(std::move(sizes));
}

void Abi_get_fortran_info(MPI_Info* info) {
  MPI_Info& result = required(info, "info");
  info_object types;
  for (const char* type : {"logical", "integer", "real"})
    types.set(fmt::format("mpi_{}_size", type), "4");
  types.set("mpi_double_precision_size", "8");
  for (const char* type :
       {"logical1", "logical2", "logical4", "logical8", "logical16", "integer1", "integer2",
        "integer4", "integer8", "integer16", "real2", "real4", "real8", "real16", "complex4",
        "complex8", "complex16", "complex32", "double_complex"})
    types.set(fmt::format("mpi_{}_supported", type), "true");
  result = new_info(std::move(types));
}

void Abi_get_fortran_booleans(int logical_size, void* logical_true, void* logical_false,
                              int* is_set) {
  const std::size_t bytes = logical_bytes(logical_size);
  char* const yes = &required(static_cast<char*>(logical_true), "logical_true");
  std::memset(&required(static_cast<char*>(logical_false), "logical_false"), 0, bytes);
  std::memset(yes, 0, bytes);
  yes[std::endian::native == std::endian::little ? 0 : bytes - 1] = 1;
  required(is_set, "is_set") = 1;
}

void Abi_set_fortran_info(MPI_Info info) {
  hints_in(info);
  fail(MPI_ERR_ABI, "the Fortran datatypes are set already; see MPI_Abi_get_fortran_info");
}

void Abi_set_fortran_booleans(int logical_size, void* /*logical_true*/, void* /*logical_false*/) {
  logical_bytes(logical_size);
  fail(MPI_ERR_ABI, "the Fortran booleans are set already; see MPI_Abi_get_fortran_booleans");
}

} // namespace herald::mpi
