#include "actors/request_handler/guest_desk.hpp"

namespace herald::actors {
namespace {

constexpr std::size_t max_frames_unread = 100'000;

} // namespace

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

wire::frame_header guest_desk::inspect(peer_id peer, const wire::frame_header& header) const {
  const wire::kind kind = wire::kind_of(header);
  if (kind <= wire::kind::eager_sync && !receives_.is_mid_message(peer) &&
      credit_.credit_of(peer) < eager_cost(wire::size_of(header)))
    throw wire::violation("it sent more than its credit");
  // These cost it nothing, and each gets an answer.
  if ((kind == wire::kind::withdraw || kind == wire::kind::need_credit) &&
      out_.frames_out_to(peer) > max_frames_unread)
    throw wire::violation("it asks for answers and does not read them");
  if (!wire::has_envelope(kind)) return header;
  const guest& from = *guests_.find(peer);
  const envelope claimed = wire::envelope_of(header);
  const std::uint64_t way = claimed.context % channel_count;
  if (channel{way} == events || channel{way} > channel::call_data)
    throw wire::violation("it sent a message on no channel");
  return wire::envelope_header(kind, {from.host->context + way, claimed.bits, from.rank},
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
  // Nobody can make use of these any more.
  receives_.drop_if([&](const held_message& each) {
    return each.peer == failure.peer &&
           (each.filled < each.size ||
            channel{each.label.context % channel_count} == channel::call_data);
  });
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
