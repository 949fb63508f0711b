// Questions about the implementation and its host.

#include <unistd.h>

#include <array>
#include <chrono>

#include "api/mpi/common/arguments.hpp"
#include "api/mpi/info/info.hpp"
#include "memory/machine/locality.hpp"

namespace herald::mpi {

void Get_version(int* version, int* subversion) {
  required(version, "version") = MPI_VERSION;
  required(subversion, "subversion") = MPI_SUBVERSION;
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

/// Says for each type of hardware whether this process is confined to one of it.
void Get_hw_resource_info(MPI_Info* hw_info) {
  MPI_Info& result = required(hw_info, "hw_info");
  const memory::cpu_set allowed = memory::cpu_set::of(0);
  info_object confined;
  for (const char* type : memory::part_types) {
    if (memory::machine_has(type)) {
      confined.set(fmt::format("hwloc://{}", type),
                   memory::part_that_holds(allowed, type) ? "true" : "false");
    }
  }
  result = new_info(std::move(confined));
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

} // namespace herald::mpi
