#include "memory/machine/cgroups.hpp"

#include <fstream>

namespace herald::memory {

std::vector<std::filesystem::path> cgroups_for(const std::string& controller,
                                               const std::filesystem::path& root) {
  std::vector<std::filesystem::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  const std::string listed = "," + controller + ",";
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    if (!controllers.empty() && ("," + controllers + ",").find(listed) == std::string::npos)
      continue;
    const std::filesystem::path mount = root / "sys/fs/cgroup" / controllers;
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      folders.push_back(mount / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

} // namespace herald::memory
