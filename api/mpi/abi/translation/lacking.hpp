#pragma once

// Stand-ins for what is another library's own, so that a program that refers to it can be loaded.

#include <cstdio>
#include <string>

#include "api/mpi/abi/translation/errors.hpp"

/// A function that returns an error code.
#define HERALD_REFUSES(name)                                               \
  [[gnu::visibility("default"), gnu::weak]] Error stub##name() asm(#name); \
  Error stub##name() {                                                     \
    return refuse_lacking(#name);                                          \
  }

/// A function that has no way to give an error, or whose callers ignore it.
#define HERALD_ENDS_JOB(name)                                             \
  [[gnu::visibility("default"), gnu::weak]] void stub##name() asm(#name); \
  void stub##name() {                                                     \
    end_job_for_lacking(#name);                                           \
  }

namespace herald::abi::translation {

[[gnu::cold, gnu::noinline]] inline Error refuse_lacking(const char* name) {
  return from_standard<Error>(refuse(name, MPI_ERR_UNSUPPORTED_OPERATION,
                                     "this is another library's own function, which Herald lacks"));
}

[[gnu::cold, gnu::noinline]] inline void end_job_for_lacking(const char* name) {
  std::fprintf(stderr,
               "herald: the program calls %s, another library's own function, which Herald lacks\n",
               name);
  abi::Abort(MPI_COMM_WORLD, MPI_ERR_ABI);
}

} // namespace herald::abi::translation
