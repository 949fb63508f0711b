#include "actors/network/connection_manager/connection_manager.hpp"

#include <fmt/core.h>

#include "actors/network/connection_manager/address.hpp"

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

constexpr std::array<std::string_view, 6> state_names{"unknown", "dialling", "dialling",
                                                      "ready",   "ending",   "lost"};

} // namespace

connection_manager::connection_manager(kernel& shared, const network& net, peer_table& peers,
                                       transport::bootstrap& job, const watch_set& watches,
                                       bool keeps_going)
    : actor(shared, "connection_manager"),
      net_(net),
      peers_(peers),
      job_(job),
      keeps_going_(keeps_going),
      lookups_(job,
               [this, &watches] {
                 schedule();
                 watches.ring();
               }),
      listing_shape_(shared.counters.add_shape("peer", listing_columns)),
      frames_parked_(add_counter({"parked_frames", "Frames that had to wait for a link."})),
      peers_connected_(add_counter({"peers_connected", "Links that it has made ready."})),
      clients_connected_(add_counter({"connections", "Its connections to clients and to services.",
                                      memory::metric_kind::level})),
      links_declined_(add_counter(
          {"links_declined", "Times that the best transport to a peer did not work."})) {}

void connection_manager::enter(peer_id peer, connection& link, connection::state next) {
  link.now = next;
  show(peer, link, state_names[static_cast<std::size_t>(next)], link.transport);
}

/// A peer that is lost keeps the name of its last transport.
void connection_manager::show(peer_id peer, connection& link, std::string_view state,
                              int transport) {
  if (peers_.is_client(peer)) return;
  if (!link.listing) link.listing = shared().counters.add_row(listing_shape_, peers_.name_of(peer));
  link.listing->set_text(0, word_cells, state);
  if (transport == route_found::none) return;
  link.listing->set_text(word_cells, word_cells, net_.transport_at(transport).info.name);
}

connection_manager::connection* connection_manager::find(peer_id peer) {
  if (connection* known = connections_.find(peer)) return known;
  if (!peers_.is_rank(peer) && peers_.failure_of(peer) != nullptr) return nullptr;
  if (!peers_.is_client(peer)) return &connections_.obtain(peer);
  return &connections_.obtain(peer, connection{connection::state::dialling, net_.gateway, {}});
}

void connection_manager::receive(const park_frame& message) {
  const peer_id peer = message.frame->peer;
  connection& link = *find(peer); // A client is not forgotten while it has frames out.
  link.parked.push_back(*message.frame);
  frames_parked_.add();
  if (link.now == connection::state::unknown) {
    dial_rank(peer, link);
  } else if (link.now == connection::state::ready || link.now == connection::state::lost) {
    return_parked(peer, link);
  }
}

void connection_manager::receive(const link_ready& message) {
  connection* link = find(message.peer);
  if (link == nullptr || link->now != connection::state::dialling) return;
  if (!message.better_way.empty()) return dial(message.peer, *link, message.better_way);
  enter(message.peer, *link, connection::state::ready);
  peers_connected_.add();
  link->has_answered |= !net_.transport_at(link->transport).info.connects_unasked;
  if (peers_.is_client(message.peer)) {
    link->is_counted = true;
    clients_connected_.add();
    const client_connected news{message.peer, peers_.service_of(message.peer)};
    for (const protocol_ports& each : net_.protocols) {
      if (each.serves_clients) each.connected(news);
    }
  }
  return_parked(message.peer, *link);
}

/// A rank that has only been called dials too, and so finds out if no way is left. A peer of
/// another job's address list may not have come yet.
void connection_manager::receive(const link_declined& message) {
  if (find(message.peer) == nullptr) return;
  connection& link = *find(message.peer);
  const auto index = static_cast<std::size_t>(message.transport);
  links_declined_.add();
  link.first_choice = index + 1;
  link.refusal = fmt::format("{}: {}", net_.transports[index].info.name, message.cause);
  if (link.now == connection::state::unknown
          ? !message.peer.is_external()
          : link.now == connection::state::dialling && link.transport == message.transport)
    dial_rank(message.peer, link);
}

void connection_manager::receive(const peer_called& message) {
  if (peers_.is_client(message.peer) || find(message.peer) == nullptr) return;
  connection& link = *find(message.peer);
  link.has_answered = true;
  if (link.now == connection::state::unknown)
    show(message.peer, link, "inbound", message.transport);
}

void connection_manager::dial_rank(peer_id peer, connection& link) {
  if (peer.is_external()) {
    peers_.name_job(job_); // It may have called before this rank has met anybody.
    return dial(peer, link, peers_.record_of(peer).addresses);
  }
  if (peer.index == job_.place().rank) return dial(peer, link, addresses_for(net_));
  if (const auto known = lookups_.ask(peer.index)) return take_addresses(*known, link);
  enter(peer, link, connection::state::awaiting_addresses);
}

void connection_manager::resume() {
  for (const transport::address_lookups::answer& each : lookups_.take_answers()) {
    connection& link = *find({each.rank, 0});
    if (link.now == connection::state::awaiting_addresses) take_addresses(each, link);
  }
}

void connection_manager::take_addresses(const transport::address_lookups::answer& found,
                                        connection& link) {
  const peer_id peer{found.rank, 0};
  if (found.error) {
    give_up({outcome::unreachable, peer, *found.error}, link);
  } else {
    dial(peer, link, found.addresses);
  }
  if (const auto failure = std::exchange(link.due_hang_up, std::nullopt))
    receive(hang_up{*failure});
}

void connection_manager::dial(peer_id peer, connection& link, std::string_view addresses) {
  std::optional<way_there> way =
      best_way(net_, addresses, peer.index == job_.place().rank, link.first_choice);
  if (!way) {
    const std::string cause = link.refusal.empty() ? explain_no_way(net_, addresses) : link.refusal;
    return give_up({outcome::unreachable, peer, cause}, link);
  }
  if (!link.refusal.empty() && !std::exchange(has_warned_, true)) {
    net_.warn({fmt::format("rank {} falls back on {} for peer {} ({})", job_.place().rank,
                           net_.transports[way->transport].info.name, peers_.name_of(peer),
                           link.refusal)});
  }
  link.transport = static_cast<int>(way->transport);
  enter(peer, link, connection::state::dialling);
  net_.transports[way->transport].dial({peer, std::move(way->address)});
}

/// The peer may have dialled this runtime, and then that link has to end first.
void connection_manager::give_up(const peer_failure& failure, connection& link) {
  if (net_.gateway == route_found::none) return receive(link_ended{failure});
  link.now = connection::state::dialling;
  link.transport = net_.gateway;
  receive(hang_up{failure});
}

void connection_manager::return_parked(peer_id peer, connection& link) {
  std::array<chain<outgoing>, max_protocols> frames{};
  while (outgoing* each = link.parked.pop_front()) frames[each->sender].push_back(*each);
  for (const protocol_ports& each : net_.protocols) {
    if (!frames[each.id].empty()) each.route({peer, link.transport, frames[each.id]});
  }
}

} // namespace herald::actors
