#include "actors/supervisor/supervisor.hpp"

#include <fmt/core.h>

namespace herald::actors {

supervisor::supervisor(board& notices, const directory& actors, log_sink log)
    : actor(notices, "supervisor"),
      actors_(actors),
      log_(std::move(log)),
      peers_lost_(
          add_counter({"peers_lost", "Peers whose links have ended, in good order or not."})),
      actors_failed_(add_counter({"actors_failed", "Actors that ended with an error."})) {}

void supervisor::receive(const peer_lost& letter) {
  peers_lost_.add();
  actors_.requests.lost(letter);
}

void supervisor::receive(const rank_failed& letter) {
  notices().failed.add(letter.failure);
  actors_.data_server.failed(letter);
}

void supervisor::receive(const stop_runtime& /*letter*/) {
  if (std::exchange(stopping_, true)) return;
  // The progress engine stays until the others have ended, since it is what runs them.
  for (std::size_t i = 0; i + 1 < actors_.staff.size(); ++i) actors_.staff[i]({});
}

void supervisor::receive(const warning& letter) {
  if (log_) log_(letter.line);
}

void supervisor::actor_ended(std::string_view name, std::string_view error) {
  if (!error.empty()) {
    actors_failed_.add();
    receive(stop_runtime{});
    try {
      if (log_)
        log_(fmt::format("the runtime stops, because its {} actor failed: {}", name, error));
    } catch (const std::exception&) {
      // Memory may be what ran out, and the stop must go on.
    }
  }
  if (++ended_ + 1 == actors_.staff.size()) actors_.staff.back()({});
}

} // namespace herald::actors
