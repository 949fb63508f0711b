#pragma once

// Telling MPI's ABIs apart by the names of their libraries.

#include <optional>
#include <string_view>

namespace herald::abi {

enum class binary_interface { standard, mpich, openmpi };

/// As `--abi` has it, and as its folder under lib/herald is named.
constexpr const char* option_for(binary_interface abi) {
  if (abi == binary_interface::standard) return "standard";
  return abi == binary_interface::mpich ? "mpich" : "openmpi";
}

/// The ABI that a library of this name has, if Herald can take its place.
inline std::optional<binary_interface> abi_of_library(std::string_view file) {
  const std::string_view name = file.substr(0, file.find(".so"));
  const std::string_view version = file.substr(name.size());
  if (name == "libmpi_abi" || name == "libherald_fortran") return binary_interface::standard;
  const bool is_mpich =
      name == "libmpi" || name == "libmpich" || name == "libmpifort" || name == "libmpichfort";
  if (is_mpich && version.starts_with(".so.12")) return binary_interface::mpich;
  const bool is_open_mpi =
      name == "libmpi" || name == "libmpi_mpifh" || name.starts_with("libmpi_usempi");
  if (is_open_mpi && version.starts_with(".so.40")) return binary_interface::openmpi;
  return std::nullopt;
}

/// True for an MPI library whose place Herald cannot take, such as that of Open MPI 2.
inline bool has_unknown_abi(std::string_view file) {
  return file.starts_with("libmpi.so.") && !abi_of_library(file);
}

inline constexpr const char* for_unknown_abi =
    "an MPI whose ABI Herald lacks; rebuild it with Herald's mpicc";

} // namespace herald::abi
