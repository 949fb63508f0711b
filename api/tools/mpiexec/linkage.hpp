#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace herald::launcher {

/// What a program's own file says about its MPI. Its libraries may bring in others.
struct linkage {
  std::vector<std::string> libraries;
  std::vector<std::filesystem::path> run_path; ///< Its RPATH or RUNPATH.
  bool contains_mpi = false;                   ///< It was linked statically.
};

/// Finds nothing in a script, or in a file that cannot be read. Symbols take longer to look at.
linkage read_linkage(const std::filesystem::path& program, bool with_symbols);

} // namespace herald::launcher
