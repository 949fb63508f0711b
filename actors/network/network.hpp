#pragma once

#include <array>
#include <vector>

#include "actors/kernel/port.hpp"
#include "actors/network/messages.hpp"

namespace herald::actors {

struct transport_ports {
  transport::transport_info info;
  port<try_frame> attempt;
  port<post_frame> post;
  port<poll_links> poll;
  port<wake_up_peers> wake_peers;
  port<descriptor_readable> readable;
  control_port<dial_peer> dial;
  control_port<open_service> open;
  control_port<hang_up> hang_up_on;
  control_port<forget_peer> forget;
  control_port<close_links> close;
};

/// What the transport actors see of a protocol.
struct frame_ports {
  port<frame_arrived> arrived;
  port<burst_arrived> burst;
  port<find_destination> destination;
  port<frame_returned> returned;
};

/// What the connection manager and the runtime see of one.
struct protocol_ports {
  protocol_id id;
  bool serves_clients;
  port<flush_frames> flush;
  control_port<route_found> route;
  control_port<client_connected> connected;
  control_port<peer_lost> lost;
  control_port<failures_changed> failures;
};

/// How the actors that move frames reach each other. It is filled at start-up, and never changes.
struct network {
  struct {
    control_port<park_frame> park;
    control_port<link_ready> ready;
    control_port<link_declined> declined;
    control_port<peer_called> called;
    control_port<link_ended> ended;
    control_port<hang_up> hang_up_on;
    control_port<failure_reported> reported;
    control_port<failure_confirmed> confirmed;
    control_port<self_excluded> excluded;
    control_port<failures_agreed> agreed;
    control_port<close_service> close;
    control_port<client_released> released;
    control_port<keep_link> keep;
  } connections;

  std::vector<transport_ports> transports; ///< In order of preference.
  int gateway = route_found::none;         ///< The transport that takes clients.

  /// By id. An id that is not in use leads to the first protocol, which rejects the frame.
  std::array<frame_ports, max_protocols> frames;
  std::vector<protocol_ports> protocols;

  control_port<peer_lost> count_loss;
  control_port<warning> warn;
  control_port<inquiry> inquire;

  const transport_ports& transport_at(int index) const {
    return transports[static_cast<std::size_t>(index)];
  }

  /// Of the transport that has network adapters, if there is one.
  memory::registrar* registrar() const {
    for (const transport_ports& each : transports) {
      if (each.info.registrar) return each.info.registrar.get();
    }
    return nullptr;
  }
};

} // namespace herald::actors
