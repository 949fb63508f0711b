#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "memory/cpus.hpp"

namespace herald::memory {

/// Names the part of this machine that has one of hwloc's types, such as "L3Cache", and holds all
/// of `cpus`. All processes of the machine name it alike. Any thread may call this.
std::optional<std::string> part_that_holds(const cpu_set& cpus, std::string_view type);

} // namespace herald::memory
