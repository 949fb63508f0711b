#pragma once

#include <string_view>

#include "actors/kernel/hooks.hpp"
#include "actors/network/network.hpp"

namespace herald::actors {

struct stop_runtime {};

/// The actor that monitors the others, writes the runtime's log, and stops the runtime.
///
/// If an actor fails, its state can no longer be trusted and nothing can stand in for it. So the
/// supervisor logs why and stops the rest, which ends every wait with an error.
class supervisor final : public actor {
public:
  using control = control_messages<peer_lost, stop_runtime, warning>;

  supervisor(kernel& shared, log_sink log);

  /// At start-up. The first is the progress engine, which stays until all others have ended.
  void supervise(control_port<dismissal> other) { supervised_.push_back(std::move(other)); }

  void receive(const peer_lost& /*message*/) { peers_lost_.add(); }
  void receive(const stop_runtime& message);
  void receive(const warning& message);

  /// From CAF's monitors. `error` is empty if the actor was dismissed.
  void actor_ended(std::string_view name, std::string_view error);

  /// Only a failure of its own ends the supervisor, and then nobody is left to stop the rest.
  void on_stop() noexcept override { shared().halted = true; }

private:
  log_sink log_;
  std::vector<control_port<dismissal>> supervised_;
  bool stopping_ = false;
  std::size_t ended_ = 0;
  memory::counter peers_lost_;
  memory::counter actors_failed_;
};

} // namespace herald::actors
