#pragma once

#include <string_view>

#include "actors/core_options.hpp"
#include "actors/directory.hpp"

namespace herald::actors {

/// The actor that monitors the others, passes on failure notices, and stops the runtime.
///
/// If an actor fails, its state can no longer be trusted and nothing can stand in for it. So the
/// supervisor logs why and stops the rest, which ends every wait with an error.
class supervisor final : public actor {
public:
  using letters = letter_list<peer_lost, rank_failed, stop_runtime, warning>;

  supervisor(board& notices, const directory& actors, log_sink log);

  void receive(const peer_lost& letter);
  void receive(const rank_failed& letter);
  void receive(const stop_runtime& letter);
  void receive(const warning& letter);

  /// From CAF's monitors. `error` is empty if the actor was dismissed.
  void actor_ended(std::string_view name, std::string_view error);

  /// Only a failure of its own ends the supervisor, and then nobody is left to stop the rest.
  void on_stop() noexcept override { notices().halted = true; }

private:
  const directory& actors_;
  log_sink log_;
  bool stopping_ = false;
  std::size_t ended_ = 0;
  memory::counter peers_lost_;
  memory::counter actors_failed_;
};

} // namespace herald::actors
