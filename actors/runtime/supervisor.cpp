#include "actors/runtime/supervisor.hpp"

#include <fmt/core.h>

namespace herald::actors {

supervisor::supervisor(kernel& shared, log_sink log)
    : actor(shared, "supervisor"),
      log_(std::move(log)),
      peers_lost_(
          add_counter({"peers_lost", "Peers whose links have ended, in good order or not."})),
      actors_failed_(add_counter({"actors_failed", "Actors that ended with an error."})) {}

void supervisor::receive(const stop_runtime& /*message*/) {
  if (std::exchange(stopping_, true)) return;
  for (const control_port<dismissal>& each : std::span(supervised_).subspan(1)) each({});
}

void supervisor::receive(const warning& message) {
  if (log_) log_(message.line);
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
  if (++ended_ + 1 == supervised_.size()) supervised_.front()({});
}

} // namespace herald::actors
