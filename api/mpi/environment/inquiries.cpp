// Questions about the implementation and its host, and memory.

#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include "api/mpi/arguments.hpp"
#include "memory/processor.hpp"

namespace herald::mpi {

void Get_version(int* version, int* subversion) {
  required(version, "version") = MPI_VERSION;
  required(subversion, "subversion") = MPI_SUBVERSION;
}

void Abi_get_version(int* abi_major, int* abi_minor) {
  required(abi_major, "abi_major") = MPI_ABI_VERSION;
  required(abi_minor, "abi_minor") = MPI_ABI_SUBVERSION;
}

void Get_library_version(char* version, int* resultlen) {
  give_text("Herald " HERALD_VERSION, version, "version", MPI_MAX_LIBRARY_VERSION_STRING,
            resultlen);
}

void Get_processor_name(char* name, int* resultlen) {
  std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
  ::gethostname(host.data(), host.size() - 1);
  give_text(host.data(), name, "name", host.size(), resultlen);
}

double Wtime() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double Wtick() {
  timespec tick{};
  ::clock_getres(CLOCK_MONOTONIC, &tick);
  return static_cast<double>(tick.tv_sec) + static_cast<double>(tick.tv_nsec) * 1e-9;
}

/// The standard leaves this call to profiling libraries.
void Pcontrol(const int /*level*/) {}

void Alloc_mem(MPI_Aint size, MPI_Info /*info*/, void* baseptr) {
  void*& result = required(static_cast<void**>(baseptr), "baseptr");
  if (size < 0) fail(MPI_ERR_ARG, "size is {}, but must not be negative", size);
  if (::posix_memalign(&result, memory::line_bytes, static_cast<std::size_t>(size)) != 0) {
    fail(MPI_ERR_NO_MEM, "size is {}, and there is not that much memory", size);
  }
}

void Free_mem(void* base) {
  std::free(base);
}

} // namespace herald::mpi
