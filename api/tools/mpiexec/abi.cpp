#include "api/tools/mpiexec/abi.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "api/mpi/abi/libraries.hpp"
#include "api/tools/mpiexec/linkage.hpp"
#include "api/tools/mpiexec/process.hpp"

namespace herald::launcher {
namespace {

constexpr int cannot_run_status = 126;

/// Only a preloaded library takes precedence over a program's RPATH.
std::string mpich_libraries() {
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
      "lib/herald/mpich";
  if (folder.native().find_first_of(" :") != std::string::npos) {
    throw launch_error(1, fmt::format("--abi mpich preloads from {}, but LD_PRELOAD cannot hold a "
                                      "path with a space or a colon; move Herald",
                                      folder.native()));
  }
  std::string list;
  for (const char* name : {"mpi", "mpich", "mpifort", "mpichfort"}) {
    const std::filesystem::path file = folder / fmt::format("lib{}.so.12", name);
    if (!std::filesystem::exists(file))
      throw launch_error(1, fmt::format("--abi mpich needs {}, which is missing", file.native()));
    list += (list.empty() ? "" : " ") + file.native();
  }
  return list;
}

[[noreturn]] void refuse(const program& what, std::string_view reason) {
  throw launch_error(cannot_run_status, fmt::format("{} {}", what.arguments.front(), reason));
}

void preload_mpich_abi(program& what, const linkage& found) {
  if (std::ranges::any_of(found.libraries, abi::is_standard_library)) return;
  if (found.calls_fortran_mpi)
    refuse(what,
           "calls MPI from Fortran, which Herald lacks; without --abi it runs on its own MPI");
  if (found.contains_mpi)
    refuse(what, "has an MPI linked into it, which --abi cannot replace; link it dynamically");
  // What is preloaded already comes first, since it may be a profiler.
  const std::string before(what.variable("LD_PRELOAD"));
  what.environment["LD_PRELOAD"] = before + (before.empty() ? "" : " ") + mpich_libraries();
}

/// Open MPI cannot join this launcher's job, and would make each rank a job of its own. A script or
/// a library may load it unseen. So it is told to use a component that it lacks, whose name it then
/// prints as it gives up.
void stop_open_mpi(program& what) {
  what.environment.emplace("OMPI_MCA_allocator",
                           "Herald_cannot_run_programs_built_for_Open_MPI__rebuild_with_its_mpicc");
}

} // namespace

void suit_programs_to_abi(job_request& request) {
  for (program& each : request.programs) {
    const linkage found = read_linkage(file_of(each), request.mpich_abi);
    const auto theirs = std::ranges::find_if(found.libraries, abi::is_open_mpi_library);
    if (theirs != found.libraries.end())
      refuse(each, fmt::format("needs {}, so {}", *theirs, abi::built_for_open_mpi));
    if (request.mpich_abi) preload_mpich_abi(each, found);
    if (request.ranks() > 1) stop_open_mpi(each);
  }
}

} // namespace herald::launcher
