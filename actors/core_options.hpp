#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <thread>
#include <vector>

#include "actors/metrics/options.hpp"
#include "actors/progress_engine/options.hpp"
#include "actors/request_handler/options.hpp"
#include "transport/bootstrap/bootstrap.hpp"
#include "transport/tcp/options.hpp"
#include "transport/transport.hpp"

namespace herald::actors {

/// Takes a runtime's warnings. It may be called on any thread, and must not call Herald.
using log_sink = std::function<void(std::string_view)>;

/// Starts a thread of the runtime's, given its name and its body.
using thread_starter = std::function<std::thread(const char*, std::function<void()>)>;

struct offered_transport {
  transport::offer offer;
  std::unique_ptr<transport::transport> mechanism;
};

/// All that a core takes from outside.
struct core_options {
  progress_options progress;
  protocol_options protocol;

  /// How long `stop` lets frames that are still queued go out.
  duration stop_timeout{};

  std::vector<offered_transport> transports; ///< In order of preference.
  clock time;
  log_sink log;
  metrics_options metrics{};
  transport::tcp::options network{}; ///< For the doors that other jobs come to.
};

} // namespace herald::actors
