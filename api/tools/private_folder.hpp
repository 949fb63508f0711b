#pragma once

#include <filesystem>

namespace herald {

/// Where the files lie that only Herald's tools use, wherever the installation has been moved to.
inline std::filesystem::path private_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/herald";
}

} // namespace herald
