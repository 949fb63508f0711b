#pragma once

#include <cstddef>
#include <string>

namespace herald::actors {

struct metrics_options {
  /// If set, the runtime leaves its last counters in this folder, for the launcher.
  std::string records_folder;

  /// Whether it writes a trace there too, and how large that may grow.
  bool tracing = false;
  std::size_t trace_limit_bytes = 0;
};

} // namespace herald::actors
