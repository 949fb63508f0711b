#include "api/tools/mpiexec/abi.hpp"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include <fmt/core.h>

#include "api/mpi/abi/libraries.hpp"
#include "api/tools/mpiexec/linkage.hpp"
#include "api/tools/mpiexec/process.hpp"

namespace herald::launcher {
namespace {

constexpr int cannot_run_status = 126;

std::string library_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/";
}

/// Only a preloaded library takes precedence over a program's RPATH. What is preloaded already
/// comes first, since it may be a profiler, unless it is Herald's for a parent.
void preload(program& what, std::initializer_list<const char*> libraries) {
  const std::string folder = library_folder();
  if (folder.find_first_of(" :") != std::string::npos) {
    throw launch_error(1, fmt::format("--abi preloads from {}, but LD_PRELOAD cannot hold a path "
                                      "with a space or a colon; move Herald",
                                      folder));
  }
  std::string list;
  std::istringstream before{std::string(what.variable("LD_PRELOAD"))};
  for (std::string each; before >> each;) {
    const bool is_ours =
        each.starts_with(folder + "herald/") || each.starts_with(folder + "libmpi_abi.so");
    if (!is_ours) list += each + ' ';
  }
  for (const char* name : libraries) {
    if (!std::filesystem::exists(folder + name))
      throw launch_error(1, fmt::format("--abi needs {}{}, which is missing", folder, name));
    list += folder + name + ' ';
  }
  list.pop_back();
  what.environment["LD_PRELOAD"] = list;
}

/// Open MPI cannot join this launcher's job, and would make each rank a job of its own. A script or
/// a library may load it unseen. So it is told to use a component that it lacks, whose name it then
/// prints as it gives up.
void stop_open_mpi() {
  ::setenv("OMPI_MCA_allocator",
           "Herald_cannot_run_programs_built_for_Open_MPI__rebuild_with_its_mpicc", 1);
}

class examined_program {
public:
  examined_program(program& what, std::optional<binary_interface> abi)
      : what_(what), abi_(abi), found_(read_linkage(file_of(what), abi.has_value())) {}

  bool is_for_standard_abi() const { return needed(abi::is_standard_library) != nullptr; }

  /// `joins_herald` says that another part of the job is known to run on Herald.
  void suit(bool joins_herald) {
    if (const std::string* theirs = needed(abi::is_open_mpi_library))
      refuse(fmt::format("needs {}, so {}", *theirs, abi::built_for_open_mpi));
    const std::string* mpich = needed(abi::is_mpich_library);
    if (mpich != nullptr && abi_ != binary_interface::mpich && (joins_herald || abi_))
      refuse(fmt::format("needs {}, so it runs on Herald only with --abi mpich", *mpich));
    if (abi_) replace_its_mpi();
  }

private:
  const std::string* needed(bool (*is_wanted)(std::string_view)) const {
    const auto found = std::ranges::find_if(found_.libraries, is_wanted);
    return found != found_.libraries.end() ? &*found : nullptr;
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    throw launch_error(cannot_run_status, fmt::format("{} {}", what_.arguments.front(), reason));
  }

  void replace_its_mpi() {
    if (found_.calls_fortran_mpi)
      refuse("calls MPI from Fortran, which Herald lacks; without --abi it runs on its own MPI");
    if (found_.contains_mpi)
      refuse("has an MPI linked into it, which --abi cannot replace; link it dynamically");
    if (abi_ == binary_interface::standard || is_for_standard_abi()) {
      preload(what_, {"libmpi_abi.so.1"});
    } else {
      preload(what_, {"herald/mpich/libmpi.so.12", "herald/mpich/libmpich.so.12",
                      "herald/mpich/libmpifort.so.12", "herald/mpich/libmpichfort.so.12"});
    }
    // ASan wants to be first only so that nothing else replaces malloc.
    if (needed([](std::string_view file) { return file.starts_with("libasan.so"); }) != nullptr) {
      what_.environment["ASAN_OPTIONS"] =
          fmt::format("verify_asan_link_order=0:{}", what_.variable("ASAN_OPTIONS"));
    }
  }

  program& what_;
  std::optional<binary_interface> abi_;
  linkage found_;
};

} // namespace

void suit_programs_to_abi(job_request& request) {
  std::vector<examined_program> all;
  all.reserve(request.programs.size());
  for (program& each : request.programs) all.emplace_back(each, request.abi);
  const bool has_herald = std::ranges::any_of(all, &examined_program::is_for_standard_abi);
  for (examined_program& each : all) each.suit(has_herald);
  if (request.ranks() > 1) stop_open_mpi();
}

void suit_spawned_program_to_abi(program& child, std::optional<binary_interface> abi) {
  examined_program(child, abi).suit(true);
  stop_open_mpi();
}

} // namespace herald::launcher
