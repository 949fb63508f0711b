#include "memory/machine/topology.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <hwloc.h>
#include <hwloc/linux.h>

#include "memory/os/descriptor.hpp"

namespace herald::memory {
namespace {

using bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;

bitmap new_bitmap() {
  return {hwloc_bitmap_alloc(), hwloc_bitmap_free};
}

cpu_set cpus_in(hwloc_const_cpuset_t listed) {
  cpu_set cpus;
  for (int cpu = hwloc_bitmap_first(listed); cpu >= 0; cpu = hwloc_bitmap_next(listed, cpu))
    cpus.add(static_cast<unsigned>(cpu));
  return cpus;
}

/// hwloc's plugins describe I/O devices, and loading them takes longer than the rest of a job's
/// start. Only the environment can turn them off.
hwloc_topology* init_without_plugins() {
  const char* const variable = "HWLOC_PLUGINS_PATH";
  const bool users_choice = std::getenv(variable) != nullptr;
  if (!users_choice) ::setenv(variable, "", 0);
  hwloc_topology* handle = nullptr;
  const int result = hwloc_topology_init(&handle);
  if (!users_choice) ::unsetenv(variable);
  checked(result, "starting hwloc");
  return handle;
}

} // namespace

topology::topology() : handle_(init_without_plugins(), hwloc_topology_destroy) {
  // Leaving the binding alone skips the x86 probe, which visits every processor in turn.
  hwloc_topology_set_flags(
      handle_.get(), HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING | HWLOC_TOPOLOGY_FLAG_NO_DISTANCES |
                         HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
  checked(hwloc_topology_load(handle_.get()), "reading the machine's topology");
  const bitmap allowed = new_bitmap();
  if (hwloc_get_cpubind(handle_.get(), allowed.get(), HWLOC_CPUBIND_THREAD) == 0) {
    hwloc_topology_restrict(handle_.get(), allowed.get(), 0);
  }
}

std::vector<topology::level> topology::levels() const {
  std::vector<level> result;
  const auto describe = [&](int depth) {
    hwloc_obj* first = hwloc_get_obj_by_depth(handle_.get(), depth, 0);
    std::array<char, 64> type{};
    hwloc_obj_type_snprintf(type.data(), type.size(), first, 1);
    std::size_t bytes = 0;
    if (hwloc_obj_type_is_cache(first->type) != 0) bytes = first->attr->cache.size;
    if (first->type == HWLOC_OBJ_NUMANODE) bytes = first->attr->numanode.local_memory;
    result.push_back({type.data(), hwloc_get_nbobjs_by_depth(handle_.get(), depth), bytes});
  };
  describe(HWLOC_TYPE_DEPTH_NUMANODE);
  for (int depth = 1; depth < hwloc_topology_get_depth(handle_.get()); ++depth) describe(depth);
  return result;
}

unsigned topology::cores() const {
  return hwloc_get_nbobjs_by_depth(handle_.get(),
                                   hwloc_get_type_or_below_depth(handle_.get(), HWLOC_OBJ_CORE));
}

std::vector<cpu_set> topology::parts(part type) const {
  constexpr std::array types{HWLOC_OBJ_PU,      HWLOC_OBJ_CORE,    HWLOC_OBJ_L1CACHE,
                             HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_NUMANODE,
                             HWLOC_OBJ_PACKAGE, HWLOC_OBJ_MACHINE};
  std::vector<cpu_set> found;
  for (hwloc_obj* each = nullptr;
       (each = hwloc_get_next_obj_by_type(handle_.get(), types.at(static_cast<unsigned>(type)),
                                          each)) != nullptr;) {
    // A NUMA node may have no processors, or those of another one with another kind of memory.
    const cpu_set cpus = cpus_in(each->cpuset);
    if (cpus.count() != 0 && std::ranges::find(found, cpus) == found.end()) found.push_back(cpus);
  }
  if (found.empty() && type == part::core) return parts(part::hwthread);
  return found.empty() && type == part::socket ? parts(part::machine) : found;
}

std::vector<cpu_set> share_between(std::span<const cpu_set> parts, unsigned ranks) {
  if (ranks > parts.size()) return {};
  std::vector<cpu_set> shares(ranks);
  for (std::size_t i = 0; i < parts.size(); ++i) shares[i * ranks / parts.size()].add(parts[i]);
  return shares;
}

/// This is what `hwloc_ibv_get_device_cpuset` reads. It needs no topology, which is slow to load.
cpu_set cpus_near(const std::filesystem::path& device) {
  const bitmap near = new_bitmap();
  if (hwloc_linux_read_path_as_cpumask((device / "local_cpus").c_str(), near.get()) != 0) return {};
  return cpus_in(near.get());
}

} // namespace herald::memory
