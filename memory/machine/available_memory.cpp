#include "memory/machine/available_memory.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <optional>

#include "memory/machine/cgroups.hpp"

namespace herald::memory {
namespace {

/// The number that follows `name` at the start of a line, or with no name the file's first.
std::optional<std::size_t> figure_in(const std::filesystem::path& file,
                                     std::string_view name = {}) {
  std::ifstream lines(file);
  for (std::string word; !name.empty() && lines >> word && word != name;)
    lines.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  std::size_t figure = 0;
  return lines >> figure ? std::optional(figure) : std::nullopt;
}

/// What one version of control groups calls things.
struct cgroup_terms {
  const char* limit;
  const char* usage;
  const char* idle_cache;
  const char* active_cache;
};

} // namespace

std::size_t available_memory_bytes(const std::filesystem::path& root) {
  std::size_t least = SIZE_MAX;
  const std::filesystem::path host = root / "proc/meminfo";
  if (const auto available_kib = figure_in(host, "MemAvailable:"))
    least = (*available_kib + figure_in(host, "SwapFree:").value_or(0)) << 10;

  for (const std::filesystem::path& group : cgroups_for("memory", root)) {
    for (const cgroup_terms& terms :
         {cgroup_terms{"memory.max", "memory.current", "inactive_file", "active_file"},
          cgroup_terms{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file",
                       "total_active_file"}}) {
      const auto limit = figure_in(group / terms.limit);
      if (!limit) continue;
      std::size_t used = figure_in(group / terms.usage).value_or(0);
      // The kernel can reclaim this memory.
      for (const char* cache : {terms.idle_cache, terms.active_cache})
        used -= std::min(used, figure_in(group / "memory.stat", cache).value_or(0));
      least = std::min(least, *limit - std::min(*limit, used));
    }
  }
  return least;
}

bool overcommits(const std::filesystem::path& root) {
  return figure_in(root / "proc/sys/vm/overcommit_memory") != 2;
}

} // namespace herald::memory
