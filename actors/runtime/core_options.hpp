#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "actors/channel/options.hpp"
#include "actors/kernel/hooks.hpp"
#include "actors/metrics/options.hpp"
#include "actors/progress/options.hpp"
#include "actors/protocols/rpc/options.hpp"
#include "transport/bootstrap/bootstrap.hpp"
#include "transport/tcp/options.hpp"
#include "transport/transport.hpp"

namespace herald::actors {

class actor_system;

struct configured_transport {
  transport::transport_info info;
  std::unique_ptr<transport::transport> mechanism;
};

/// All that a core takes from outside.
struct core_options {
  progress_options progress;
  protocol_options protocol;

  /// How long `stop` lets frames that are still queued go out.
  duration stop_timeout{};

  std::vector<configured_transport> transports; ///< In order of preference.
  clock time;
  log_sink log;
  metrics_options metrics{};
  transport::tcp::options network{}; ///< For the listeners that other jobs come to.

  rpc::options calls{};

  /// If set, adds protocols after Herald's own.
  std::function<void(actor_system&)> add_protocols{};
};

} // namespace herald::actors
