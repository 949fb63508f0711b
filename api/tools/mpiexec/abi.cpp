#include "api/tools/mpiexec/abi.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include "api/tools/mpiexec/linkage.hpp"
#include "api/tools/mpiexec/process.hpp"
#include "api/tools/mpiexec/stand_ins.hpp"

namespace herald::launcher {
namespace {

using abi::binary_interface;

constexpr int cannot_run_status = 126;

/// Open MPI cannot join this launcher's job, and would make each rank a job of its own. A library's
/// RPATH may lead to it unseen. So it is told to use a component that it lacks, whose name it then
/// prints as it gives up.
void stop_open_mpi() {
  ::setenv("OMPI_MCA_allocator", "Herald_says__give_mpiexec_the_option__abi_openmpi", 1);
}

std::optional<binary_interface> named_by(abi_option option) {
  switch (option) {
    case abi_option::standard: return binary_interface::standard;
    case abi_option::mpich: return binary_interface::mpich;
    case abi_option::openmpi: return binary_interface::openmpi;
    default: return std::nullopt;
  }
}

class examined_program {
public:
  examined_program(program& what, abi_option option)
      : what_(what),
        option_(option),
        real_(behind_env(what)),
        found_(read_linkage(file_of(real_), option != abi_option::none)) {
    for (const std::string& library : found_.libraries) {
      if (abi::has_unknown_abi(library))
        refuse(fmt::format("needs {}, {}", library, abi::for_unknown_abi));
      if (own_) continue;
      own_ = abi::abi_of_library(library);
      own_library_ = library;
    }
  }

  bool needs_herald() const { return own_ && own_ != binary_interface::mpich; }

  /// `joins_herald` says that another part of the job is known to run on Herald.
  void suit(bool joins_herald) {
    const bool has_option = option_ != abi_option::none;
    if (own_ == binary_interface::mpich && !takes_mpich()) {
      if (!joins_herald && !has_option) return; // It runs on its own MPICH.
      refuse(fmt::format("needs {}, so it runs on Herald only with --abi mpich or auto",
                         own_library_));
    }
    if (found_.contains_mpi)
      refuse("has an MPI linked into it, which --abi cannot replace; link it dynamically");
    what_.must_run_on_herald = has_option;
    if (!has_option && (own_ == binary_interface::standard || needs("libherald.so"))) return;

    std::optional<binary_interface> chosen = own_ ? own_ : named_by(option_);
    if (!chosen) chosen = on_run_path();
    if (chosen) {
      preload_stand_ins(what_, *chosen);
      // ASan wants to be first only so that nothing else replaces malloc.
      if (needs("libasan.so")) {
        what_.environment["ASAN_OPTIONS"] =
            fmt::format("verify_asan_link_order=0:{}", what_.variable("ASAN_OPTIONS"));
      }
    }
    // These serve a program that is hidden behind a script, even one that replaces LD_PRELOAD.
    put_stand_ins_on_path(what_, binary_interface::openmpi);
    if (takes_mpich()) put_stand_ins_on_path(what_, binary_interface::mpich);
    if (has_option) put_stand_ins_on_path(what_, binary_interface::standard);
  }

private:
  bool takes_mpich() const {
    return option_ == abi_option::mpich || option_ == abi_option::automatic;
  }

  bool needs(std::string_view name) const {
    return std::ranges::any_of(found_.libraries,
                               [&](const std::string& each) { return each.starts_with(name); });
  }

  /// The MPI that its libraries would find, as those of conda's Python do, if there is just one.
  std::optional<binary_interface> on_run_path() const {
    const auto has = [&](const char* library) {
      return std::ranges::any_of(found_.run_path, [&](const std::filesystem::path& folder) {
        std::error_code ignored;
        return std::filesystem::exists(folder / library, ignored);
      });
    };
    const bool has_mpich = has("libmpi.so.12") || has("libmpich.so.12");
    if (has("libmpi.so.40") == has_mpich || (has_mpich && !takes_mpich())) return std::nullopt;
    return has_mpich ? binary_interface::mpich : binary_interface::openmpi;
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    throw launch_error(cannot_run_status, fmt::format("{} {}", real_.arguments.front(), reason));
  }

  program& what_;
  abi_option option_;
  program real_;
  linkage found_;
  std::optional<binary_interface> own_; ///< That of the first MPI library that its file names.
  std::string own_library_;
};

} // namespace

void suit_programs_to_abi(job_request& request) {
  std::vector<examined_program> all;
  all.reserve(request.programs.size());
  for (program& each : request.programs) all.emplace_back(each, request.abi);
  const bool has_herald =
      request.is_spawned || std::ranges::any_of(all, &examined_program::needs_herald);
  for (examined_program& each : all) each.suit(has_herald);
  if (request.ranks() > 1 || request.abi != abi_option::none) stop_open_mpi();
}

void suit_spawned_program_to_abi(program& child, abi_option option) {
  examined_program(child, option).suit(true);
  stop_open_mpi();
}

} // namespace herald::launcher
