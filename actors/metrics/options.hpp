#pragma once

#include <cstddef>
#include <string>

namespace herald::actors {

struct metrics_options {
  std::string label; ///< If set, it names the job to Prometheus.

  /// Where to serve `/metrics`, as `host:port`. Empty for nowhere.
  std::string http_address;

  /// If set, the runtime leaves its last counters in this folder, for the launcher.
  std::string records_folder;

  /// Whether it writes a trace there too, and how large that may grow.
  bool tracing = false;
  bool traces_internals = false;
  std::size_t trace_limit_bytes = 0;
};

} // namespace herald::actors
