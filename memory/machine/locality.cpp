#include "memory/machine/locality.hpp"

#include <algorithm>
#include <memory>

#include <hwloc.h>

#include "memory/os/descriptor.hpp"

namespace herald::memory {
namespace {

using machine_handle = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)>;

/// Unlike `topology`, this has what the process may not use too, so that all number the parts
/// alike. And it leaves the environment alone, because threads are running.
machine_handle load_whole_machine(const char* description = nullptr) {
  hwloc_topology* raw = nullptr;
  checked(hwloc_topology_init(&raw), "starting hwloc");
  machine_handle machine(raw, hwloc_topology_destroy);
  hwloc_topology_set_flags(
      raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (description != nullptr)
    checked(hwloc_topology_set_synthetic(raw, description), "reading a synthetic topology");
  checked(hwloc_topology_load(raw), "reading the machine's topology");
  return machine;
}

bool holds_all(const hwloc_obj& part, const cpu_set& cpus) {
  unsigned held = 0;
  for (int cpu = hwloc_bitmap_first(part.cpuset); cpu >= 0;
       cpu = hwloc_bitmap_next(part.cpuset, cpu))
    held += cpus.contains(static_cast<unsigned>(cpu)) ? 1 : 0;
  return held != 0 && held == cpus.count();
}

const machine_handle& whole_machine() {
  static const machine_handle machine = load_whole_machine();
  return machine;
}

} // namespace

bool machine_has(std::string_view type) {
  hwloc_topology* machine = whole_machine().get();
  int depth = 0;
  return hwloc_type_sscanf_as_depth(std::string(type).c_str(), nullptr, machine, &depth) == 0 &&
         hwloc_get_nbobjs_by_depth(machine, depth) != 0;
}

std::optional<std::string> part_that_holds(const cpu_set& cpus, std::string_view type) {
  const machine_handle& machine = whole_machine();
  hwloc_obj_type_t kind{};
  int depth = 0;
  if (hwloc_type_sscanf_as_depth(std::string(type).c_str(), &kind, machine.get(), &depth) != 0)
    return std::nullopt;
  for (unsigned index = 0; index < hwloc_get_nbobjs_by_depth(machine.get(), depth); ++index) {
    const hwloc_obj& part = *hwloc_get_obj_by_depth(machine.get(), depth, index);
    if (part.cpuset != nullptr && holds_all(part, cpus))
      return std::string(hwloc_obj_type_string(kind)) + ' ' + std::to_string(index);
  }
  return std::nullopt;
}

cpu_range cpu_range::of(const cpu_set& cpus) {
  cpu_range found{CPU_SETSIZE, 0};
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (cpus.contains(cpu)) found = {std::min(found.first, cpu), cpu};
  }
  return found;
}

std::vector<machine_place> places_of(std::span<const cpu_range> ranges, const char* description) {
  std::vector<machine_place> places(ranges.size());
  // Reading a large machine takes long, and tells nothing about processes that are not bound.
  if (std::ranges::adjacent_find(ranges, std::not_equal_to()) == ranges.end()) return places;
  const machine_handle made_up =
      description != nullptr ? load_whole_machine(description) : machine_handle(nullptr, nullptr);
  hwloc_topology* machine = made_up ? made_up.get() : whole_machine().get();
  constexpr std::array types{HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE, HWLOC_OBJ_L3CACHE,
                             HWLOC_OBJ_L2CACHE};
  for (std::size_t level = 0; level < types.size(); ++level) {
    for (hwloc_obj* part = nullptr;
         (part = hwloc_get_next_obj_by_type(machine, types[level], part)) != nullptr;) {
      for (std::size_t i = 0; i < ranges.size(); ++i) {
        if (hwloc_bitmap_isset(part->cpuset, ranges[i].first) != 0 &&
            hwloc_bitmap_isset(part->cpuset, ranges[i].last) != 0)
          places[i][level] = static_cast<std::uint16_t>(part->logical_index + 1);
      }
    }
  }
  return places;
}

} // namespace herald::memory
