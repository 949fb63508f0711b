#include "actors/connection_manager/connection_manager.hpp"

#include <stdexcept>

#include "actors/connection_manager/card.hpp"

namespace herald::actors {

connection_manager::connection_manager(board& notices, const directory& actors,
                                       transport::bootstrap& job)
    : actor(notices, "connection_manager"),
      actors_(actors),
      job_(job),
      frames_parked_(add_counter("frames_parked")),
      peers_connected_(add_counter("peers_connected")) {}

connection_manager::connection* connection_manager::find(peer_id peer) {
  if (!notices().guests.is_guest(peer)) return &connections_.obtain(peer);
  if (connection* known = connections_.find(peer)) return known;
  if (!notices().guests.service_of(peer)) return nullptr;
  return &connections_.obtain(peer, connection{connection::state::dialling, actors_.gateway, {}});
}

void connection_manager::receive(const park_frame& letter) {
  const peer_id peer = letter.frame->peer;
  connection& link = *find(peer); // A guest is not retired while it has frames out.
  link.parked.push_back(*letter.frame);
  frames_parked_.add();
  if (link.now == connection::state::unknown) {
    dial_rank(peer, link);
  } else if (link.now == connection::state::ready || link.now == connection::state::lost) {
    release(peer, link);
  }
}

void connection_manager::receive(const link_ready& letter) {
  connection* link = find(letter.peer);
  if (link == nullptr || link->now != connection::state::dialling) return;
  if (!letter.better_way.empty()) return dial(letter.peer, *link, letter.better_way);
  link->now = connection::state::ready;
  peers_connected_.add();
  actors_.requests.route({letter.peer, link->transport, std::exchange(link->parked, {})});
}

void connection_manager::receive(const peer_lost& letter) {
  connection* link = find(letter.failure.peer);
  if (link == nullptr ||
      std::exchange(link->now, connection::state::lost) == connection::state::lost)
    return;
  link->transport = route_found::none;
  actors_.supervisor.lost(letter);
  release(letter.failure.peer, *link);
}

/// Only the peer's own transport may report the loss, since it may be reading into a user's buffer.
void connection_manager::receive(const hang_up& letter) {
  connection* link = find(letter.failure.peer);
  if (link == nullptr) return;
  if (link->now == connection::state::unknown) dial_rank(letter.failure.peer, *link);
  if (link->now >= connection::state::ending) return;
  link->now = connection::state::ending;
  actors_.transports[static_cast<std::size_t>(link->transport)].hang_up_on(letter);
}

void connection_manager::receive(const forget_peer& letter) {
  connections_.erase(letter.peer);
  for (const directory::transport_entry& each : actors_.transports) each.forget(letter);
}

void connection_manager::dial_rank(peer_id peer, connection& link) {
  std::string card;
  try {
    card = peer.index == job_.place().rank ? card_for(actors_) : job_.card_of(peer.index);
  } catch (const std::runtime_error& failure) {
    return give_up({outcome::unreachable, peer, failure.what()}, link);
  }
  dial(peer, link, card);
}

void connection_manager::dial(peer_id peer, connection& link, std::string_view card) {
  std::optional<way_there> way = best_way(actors_, card, peer.index == job_.place().rank);
  if (!way) return give_up({outcome::unreachable, peer, explain_no_way(actors_, card)}, link);
  link.now = connection::state::dialling;
  link.transport = static_cast<int>(way->transport);
  actors_.transports[way->transport].dial({peer, std::move(way->address)});
}

/// The peer may have dialled this runtime, and then that link has to end first.
void connection_manager::give_up(const peer_failure& failure, connection& link) {
  if (actors_.gateway == route_found::none) return receive(peer_lost{failure});
  link.now = connection::state::dialling;
  link.transport = actors_.gateway;
  receive(hang_up{failure});
}

void connection_manager::release(peer_id peer, connection& link) {
  if (link.parked.empty()) return;
  actors_.requests.route({peer, link.transport, std::exchange(link.parked, {})});
}

} // namespace herald::actors
