#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "memory/machine/cpus.hpp"

namespace herald::memory {

/// hwloc's names for the parts of a machine, outermost first.
inline constexpr std::array part_types{"Machine", "Package", "Die",  "NUMANode", "L3Cache",
                                       "L2Cache", "L1Cache", "Core", "PU"};

bool machine_has(std::string_view type);

/// Names the part of this machine that has one of hwloc's types, such as "L3Cache", and holds all
/// of `cpus`. All processes of the machine name it alike. Any thread may call this.
std::optional<std::string> part_that_holds(const cpu_set& cpus, std::string_view type);

} // namespace herald::memory
