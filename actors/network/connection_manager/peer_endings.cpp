// How the connection manager ends links, records their ends, and tells the protocols.

#include "actors/network/connection_manager/connection_manager.hpp"
#include "actors/operations/receipt.hpp"

namespace herald::actors {

/// Only the peer's own transport may report the end, since it may be reading into a user's buffer.
void connection_manager::receive(const hang_up& message) {
  const peer_id peer = message.failure.peer;
  connection* link = find(peer);
  if (link == nullptr) return;
  if (link->now == connection::state::unknown) dial_rank(peer, *link);
  if (link->now == connection::state::awaiting_addresses) {
    if (!link->due_hang_up) link->due_hang_up = message.failure;
    return;
  }
  if (link->now >= connection::state::ending) return;
  enter(peer, *link, connection::state::ending);
  net_.transport_at(link->transport).hang_up_on(message);
}

void connection_manager::receive(const close_service& message) {
  for (const peer_id client : peers_.clients_of(*message.side))
    receive(hang_up{{outcome::peer_closed, client, "this side has closed the endpoint"}});
}

void connection_manager::receive(const link_ended& message) {
  const peer_id peer = message.failure.peer;
  connection* link = find(peer);
  if (link == nullptr || link->now == connection::state::lost) return;
  const bool is_orderly = message.failure.kind == outcome::peer_closed;
  peer_failure found = link->reported && !is_orderly ? *link->reported : message.failure;
  found.never_answered = peer.is_external() && !link->has_answered;
  const peer_lost news{peer, &peers_.keep(found),
                       peers_.is_client(peer) ? peers_.service_of(peer) : nullptr};

  // Both come before any caller can hear of it, and fail in turn.
  if (!news.service && !is_orderly)
    job_.report_loss(peer.is_external() ? std::nullopt : std::optional(peer.index));
  // Otherwise a death ends the job, and a rank that cannot be dialled has most likely finished.
  const bool has_failed = !news.service && (keeps_going_ || found.may_be_well) &&
                          found.counts_as_failed() && peers_.failed().add(*news.failure);

  if (link->is_counted) clients_connected_.subtract();
  if (news.service && news.service->is_client()) {
    news.service->ending = {is_orderly, found.cause};
    news.service->has_ended = true;
  }
  peers_.record_loss(peer, *news.failure);
  enter(peer, *link, connection::state::lost);
  link->transport = route_found::none;
  if (shared().events.is_open())
    shared().events.note({.what = event::kind::peer_lost, .peer = peer.index});
  net_.count_loss(news);
  for (const protocol_ports& each : net_.protocols) {
    if (news.service && !each.serves_clients) continue;
    each.lost(news);
    ++link->releases_due;
  }
  if (has_failed) announce({nullptr});
  return_parked(peer, *link);
}

void connection_manager::receive(const client_released& message) {
  if (--connections_.find(message.peer)->releases_due != 0) return;
  connections_.erase(message.peer);
  const forget_peer order{message.peer,
                          peers_.is_client(message.peer) ? peers_.lease_on(message.peer) : nullptr};
  for (const transport_ports& each : net_.transports) each.forget(order);
}

void connection_manager::receive(const failure_reported& message) {
  find(message.failure.peer)->reported = message.failure;
}

void connection_manager::receive(const failure_confirmed& message) {
  announce({&peers_.confirm(message.peer)});
}

/// The failures become this rank's own, so that its program can acknowledge them.
void connection_manager::receive(const failures_agreed& message) {
  failed_set& failed = peers_.failed();
  for (const peer_id each : message.peers) {
    if (failed.contains(each)) continue;
    failed.add(
        peers_.keep({outcome::peer_failed, each, "the others have agreed that it has failed"}));
  }
  failed.end_recovery();
  failed.mark_reported();
  announce({nullptr});
  receipt::complete(*message.receipt);
}

void connection_manager::announce(const failures_changed& news) const {
  for (const protocol_ports& each : net_.protocols) each.failures(news);
}

} // namespace herald::actors
