#include "actors/connection_manager/connection_manager.hpp"

#include <optional>
#include <stdexcept>

namespace herald::actors {
namespace {

std::optional<std::string> address_on(const std::string& card, const std::string& transport) {
  const std::string label = ";" + transport + ":";
  const std::size_t found = (";" + card).find(label);
  if (found == std::string::npos) return std::nullopt;
  const std::size_t start = found + label.size() - 1;
  return card.substr(start, card.find(';', start) - start);
}

} // namespace

connection_manager::connection_manager(board& notices, const directory& actors,
                                       transport::bootstrap& job)
    : actor(notices, "connection_manager"),
      actors_(actors),
      job_(job),
      frames_parked_(add_counter("frames_parked")),
      peers_connected_(add_counter("peers_connected")) {}

std::string connection_manager::card_for(const directory& actors) {
  std::string card;
  for (const directory::transport_entry& each : actors.transports) {
    card += each.offer.name + ":" + each.offer.address + ";";
  }
  return card;
}

void connection_manager::receive(const park_frame& letter) {
  const peer_id peer = letter.frame->peer;
  connection& link = connections_.obtain(peer);
  link.parked.push_back(*letter.frame);
  frames_parked_.add();
  if (link.now == connection::state::unknown) {
    dial(peer, link);
  } else if (link.now != connection::state::dialling) {
    release(peer, link);
  }
}

void connection_manager::receive(const link_ready& letter) {
  connection& link = connections_.obtain(letter.peer);
  if (link.now != connection::state::dialling) return;
  link.now = connection::state::ready;
  peers_connected_.add();
  release(letter.peer, link);
}

void connection_manager::receive(const peer_lost& letter) {
  connection& link = connections_.obtain(letter.failure.peer);
  if (std::exchange(link.now, connection::state::lost) == connection::state::lost) return;
  link.transport = route_found::none;
  actors_.supervisor.lost(letter);
  release(letter.failure.peer, link);
}

/// Picks the first of our transports that the peer has too.
void connection_manager::dial(peer_id peer, connection& link) {
  const bool is_self = peer == peer_id{job_.place().rank, 0};
  std::string card;
  try {
    card = is_self ? card_for(actors_) : job_.card_of(peer.index);
  } catch (const std::runtime_error& failure) {
    return receive(peer_lost{{outcome::unreachable, peer, failure.what()}});
  }
  for (std::size_t index = 0; index < actors_.transports.size(); ++index) {
    const directory::transport_entry& each = actors_.transports[index];
    std::optional<std::string> address = address_on(card, each.offer.name);
    if (!address || each.offer.self_only != is_self) continue;
    link.now = connection::state::dialling;
    link.transport = static_cast<int>(index);
    return each.dial({peer, std::move(*address)});
  }
  receive(
      peer_lost{{outcome::unreachable, peer, "it has no transport in common with this process"}});
}

void connection_manager::release(peer_id peer, connection& link) {
  if (link.parked.empty()) return;
  actors_.requests.route({peer, link.transport, std::exchange(link.parked, {})});
}

} // namespace herald::actors
