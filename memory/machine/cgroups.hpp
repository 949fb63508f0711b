#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace herald::memory {

/// The folders of the control groups that limit this process by `controller`, in either version:
/// its own, and all above it. `root` is for tests.
std::vector<std::filesystem::path> cgroups_for(const std::string& controller,
                                               const std::filesystem::path& root);

} // namespace herald::memory
