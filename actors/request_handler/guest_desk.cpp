#include "actors/request_handler/guest_desk.hpp"

namespace herald::actors {

guest_desk::guest* guest_desk::find_or_enter(peer_id peer) {
  if (guest* known = guests_.find(peer)) return known;
  std::shared_ptr<transport::service> host = roster_.service_of(peer);
  if (!host) return nullptr;
  out_.add_guest(peer);
  sends_.add_guest(peer);
  credit_.add_guest(peer);
  const std::int32_t rank = host->is_client() ? 0 : roster_.rank_of(peer);
  return &guests_.obtain(peer, guest{std::move(host), rank});
}

envelope guest_desk::event_from(const guest& source, outcome what) {
  return {source.host->context + static_cast<std::uint64_t>(events),
          static_cast<std::uint64_t>(what), source.rank};
}

bool guest_desk::welcome(peer_id peer) {
  guest* newcomer = find_or_enter(peer);
  if (newcomer == nullptr) return false;
  if (!std::exchange(newcomer->announced, true) && !newcomer->host->closed)
    receives_.announce(event_from(*newcomer, outcome::success), {});
  return true;
}

wire::frame_header guest_desk::relabel(peer_id peer, const wire::frame_header& header) const {
  if (!wire::has_envelope(wire::kind_of(header))) return header;
  const guest& from = *guests_.find(peer);
  const envelope claimed = wire::envelope_of(header);
  const std::uint64_t way = claimed.context % channel_count;
  if (channel{way} == events) throw wire::violation("it sent a message on no channel");
  return wire::envelope_header(wire::kind_of(header),
                               {from.host->context + way, claimed.bits, from.rank},
                               wire::size_of(header));
}

bool guest_desk::accepts(const operation& send) const {
  const guest* to = guests_.find(send.peer);
  return to != nullptr &&
         to->host->context / channel_count == send.match.wanted.context / channel_count;
}

void guest_desk::see_off(const peer_failure& failure) {
  guest& leaver = *guests_.find(failure.peer);
  const transport::service& host = *leaver.host;
  departed_.push_back(failure.peer);
  if (host.closed) return;
  if (!host.is_client()) {
    welcome(failure.peer);
    // A service that never asks for events must not pile them up.
    if (!host.wants_events && receives_.retract(event_from(leaver, outcome::success))) return;
  }
  leaver.announced = true;
  receives_.announce(event_from(leaver, failure.kind), failure.cause);
}

void guest_desk::retire() {
  std::erase_if(departed_, [&](peer_id peer) {
    if (!out_.try_remove_guest(peer)) return false;
    sends_.remove_guest(peer);
    guests_.erase(peer);
    actors_.connections.forget({peer, roster_.retire(peer)});
    return true;
  });
}

void guest_desk::close(const transport::service& ended) {
  for (const peer_id peer : roster_.guests_of(ended)) {
    enter(peer);
    out_.hang_up_on({outcome::peer_closed, peer, "this side has closed the endpoint"});
  }
  receives_.purge(ended.context);
}

} // namespace herald::actors
