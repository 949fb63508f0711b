#pragma once

#include <span>
#include <string>

#include "actors/metrics/snapshot.hpp"

namespace herald::actors {

inline constexpr std::string_view prometheus_media_type =
    "text/plain; version=0.0.4; charset=utf-8";

/// All that the runtimes' pages hold, in Prometheus's text format. It is safe to show on a
/// terminal.
std::string prometheus_text(std::span<const snapshot> runtimes);

} // namespace herald::actors
