#pragma once

// Fortran's special values, such as MPI_IN_PLACE, are variables that MPI knows by their addresses.
// Each ABI's abi_sentinels.hpp lists those: that in mpif.h first, and that in `mpi_f08` last.

#include <array>

/// One file of each ABI defines the variables. Compilers align common blocks for their widest
/// vectors, and linkers warn of a definition that is less aligned.
#ifdef HERALD_DEFINE_SENTINELS
#define HERALD_SENTINEL(type, name, count)                                                      \
  extern "C" {                                                                                  \
  alignas(64) [[gnu::visibility("default")]] type name[count]; /* NOLINT(misc-definitions-*) */ \
  }
#else
#define HERALD_SENTINEL(type, name, count) \
  extern "C" [[gnu::visibility("default")]] type name[count];
#endif

namespace herald::abi::sentinel {

template <class... Variable>
constexpr std::array<const void*, sizeof...(Variable)> places(Variable*... each) {
  return {each...};
}

} // namespace herald::abi::sentinel
