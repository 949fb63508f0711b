#pragma once

#include <span>
#include <string>

#include "actors/metrics/snapshot.hpp"

namespace herald::tools {

/// All that the runtimes' pages hold, as JSON in plain ASCII. Scripts rely on its shape, which
/// docs/metrics.md describes.
std::string stats_json(std::span<const actors::snapshot> runtimes);

} // namespace herald::tools
