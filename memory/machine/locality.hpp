#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "memory/machine/cpus.hpp"

namespace herald::memory {

/// hwloc's names for the parts of a machine, outermost first.
inline constexpr std::array part_types{"Machine", "Package", "Die",  "NUMANode", "L3Cache",
                                       "L2Cache", "L1Cache", "Core", "PU"};

bool machine_has(std::string_view type);

/// Names the part of this machine that has one of hwloc's types, such as "L3Cache", and holds all
/// of `cpus`. All processes of the machine name it alike. Any thread may call this.
std::optional<std::string> part_that_holds(const cpu_set& cpus, std::string_view type);

/// The lowest and the highest processor that a process may use.
struct cpu_range {
  static cpu_range of(const cpu_set& cpus);

  friend bool operator==(const cpu_range&, const cpu_range&) = default;

  unsigned first;
  unsigned last;
};

/// Numbers the package, NUMA node, level 3 and level 2 cache that hold a range. Where no single one
/// does, the number is 0.
using machine_place = std::array<std::uint16_t, 4>;

/// On this machine, or on one that is described in hwloc's synthetic notation.
std::vector<machine_place> places_of(std::span<const cpu_range> ranges,
                                     const char* description = nullptr);

} // namespace herald::memory
