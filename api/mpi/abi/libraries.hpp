#pragma once

// Telling MPI's ABIs apart by the names of their libraries.

#include <string_view>

namespace herald::abi {

inline constexpr const char* built_for_open_mpi =
    "it is built for Open MPI's ABI, which Herald lacks; rebuild it with Herald's mpicc, or run a "
    "build for MPICH with --abi mpich";

inline bool is_standard_library(std::string_view file) {
  return file.starts_with("libmpi_abi.so");
}

inline bool is_mpich_library(std::string_view file) {
  return file.starts_with("libmpi.so.12") || file.starts_with("libmpich.so.12");
}

inline bool is_open_mpi_library(std::string_view file) {
  return (file.starts_with("libmpi.so.") && !is_mpich_library(file)) ||
         file.starts_with("libmpi_mpifh.so") || file.starts_with("libmpi_usempi");
}

} // namespace herald::abi
