#include "actors/connection_manager/connection_manager.hpp"

#include <stdexcept>

#include <fmt/core.h>

#include "actors/connection_manager/card.hpp"

namespace herald::actors {
namespace {

constexpr std::uint32_t word_cells = 2;
constexpr std::array listing_columns{
    memory::metric{
        "state",
        "The connection: inbound (only the peer has used it), dialling, ready, ending or lost.",
        memory::metric_kind::text, word_cells},
    memory::metric{"transport", "What carries its messages.", memory::metric_kind::text,
                   word_cells}};

constexpr std::array<std::string_view, 5> state_names{"unknown", "dialling", "ready", "ending",
                                                      "lost"};

} // namespace

connection_manager::connection_manager(board& notices, const directory& actors,
                                       transport::bootstrap& job)
    : actor(notices, "connection_manager"),
      actors_(actors),
      job_(job),
      listing_shape_(notices.counters.add_shape("peer", listing_columns)),
      frames_parked_(add_counter({"parked_frames", "Frames that had to wait for a link."})),
      peers_connected_(add_counter({"peers_connected", "Links that it has made ready."})),
      links_declined_(add_counter(
          {"links_declined", "Times that the best transport to a peer did not work."})) {}

void connection_manager::enter(peer_id peer, connection& link, connection::state next) {
  link.now = next;
  show(peer, link, state_names[static_cast<std::size_t>(next)], link.transport);
}

/// A peer that is lost keeps the name of its last transport.
void connection_manager::show(peer_id peer, connection& link, std::string_view state,
                              int transport) {
  if (!link.listing)
    link.listing = notices().counters.add_row(listing_shape_, notices().guests.name_of(peer));
  link.listing->set_text(0, word_cells, state);
  if (transport == route_found::none) return;
  link.listing->set_text(word_cells, word_cells,
                         actors_.transports[static_cast<std::size_t>(transport)].offer.name);
}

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
  enter(letter.peer, *link, connection::state::ready);
  peers_connected_.add();
  actors_.requests.route({letter.peer, link->transport, std::exchange(link->parked, {})});
}

/// A rank that has only been called dials too, and so finds out if no way is left. A foreigner's
/// card may not have come yet.
void connection_manager::receive(const link_declined& letter) {
  connection& link = *find(letter.peer);
  const auto index = static_cast<std::size_t>(letter.transport);
  links_declined_.add();
  link.first_choice = index + 1;
  link.refusal = fmt::format("{}: {}", actors_.transports[index].offer.name, letter.cause);
  if (link.now == connection::state::unknown
          ? !letter.peer.is_foreign()
          : link.now == connection::state::dialling && link.transport == letter.transport)
    dial_rank(letter.peer, link);
}

void connection_manager::receive(const peer_called& letter) {
  if (notices().guests.is_guest(letter.peer)) return;
  connection& link = *find(letter.peer);
  if (link.now == connection::state::unknown) show(letter.peer, link, "inbound", letter.transport);
}

void connection_manager::receive(const peer_lost& letter) {
  connection* link = find(letter.failure.peer);
  if (link == nullptr || link->now == connection::state::lost) return;
  enter(letter.failure.peer, *link, connection::state::lost);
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
  enter(letter.failure.peer, *link, connection::state::ending);
  actors_.transports[static_cast<std::size_t>(link->transport)].hang_up_on(letter);
}

void connection_manager::receive(const forget_peer& letter) {
  connections_.erase(letter.peer);
  for (const directory::transport_entry& each : actors_.transports) each.forget(letter);
}

void connection_manager::dial_rank(peer_id peer, connection& link) {
  std::string card;
  try {
    if (peer.is_foreign()) {
      notices().guests.name_job(job_); // It may have called before this rank has met anybody.
      card = notices().guests.passport_of(peer).card;
    } else {
      card = peer.index == job_.place().rank ? card_for(actors_) : job_.card_of(peer.index);
    }
  } catch (const std::runtime_error& failure) {
    return give_up({outcome::unreachable, peer, failure.what()}, link);
  }
  dial(peer, link, card);
}

void connection_manager::dial(peer_id peer, connection& link, std::string_view card) {
  std::optional<way_there> way =
      best_way(actors_, card, peer.index == job_.place().rank, link.first_choice);
  if (!way) {
    const std::string cause = link.refusal.empty() ? explain_no_way(actors_, card) : link.refusal;
    return give_up({outcome::unreachable, peer, cause}, link);
  }
  if (!link.refusal.empty() && !std::exchange(has_warned_, true)) {
    actors_.supervisor.warn(
        {fmt::format("rank {} falls back on {} for peer {} ({})", job_.place().rank,
                     actors_.transports[way->transport].offer.name, notices().guests.name_of(peer),
                     link.refusal)});
  }
  link.transport = static_cast<int>(way->transport);
  enter(peer, link, connection::state::dialling);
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
