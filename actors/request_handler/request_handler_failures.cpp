// Which parts of the request handler hear of a loss or a revocation, and in what order.

#include "actors/request_handler/request_handler.hpp"

namespace herald::actors {

void request_handler::receive(const peer_lost& letter) {
  const peer_id peer = letter.failure.peer;
  if (is_guest(peer) && !desk_.enter(peer)) return;
  const peer_failure& failure = outlet_.lose(vigil_.explain(letter.failure));
  // Otherwise a death ends the job, and a rank that cannot be dialled has most likely finished.
  const bool is_casualty =
      (keeps_going_ || failure.may_be_well) && !is_guest(peer) && lookout_.shows_death(failure);
  if (is_casualty) notices().casualties.add(failure);
  ledger_.note_loss(peer);
  sender_.on_peer_lost(peer, failure);
  fetcher_.on_peer_lost(peer, failure);
  recorder_.on_peer_lost(failure);
  receiver_.on_peer_lost(peer, failure);
  if (is_casualty) receiver_.on_casualty();
  creditor_.on_peer_lost(peer);
  settle_drains();
  note_unfinished();
  if (is_guest(peer)) desk_.see_off(letter.failure);
  desk_.retire_departed();
  if (is_guest(peer)) return;
  vigil_.on_peer_lost(failure);
  review_wave();
  actors_.agreements.lost({failure});
  if (failure.kind == outcome::peer_closed) return;
  unconfirmed_.push_back(&failure);
  confirm_failures();
}

void request_handler::confirm_failures() {
  std::erase_if(unconfirmed_, [&](const peer_failure* each) {
    if (!vigil_.confirms(*each)) return false;
    actors_.supervisor.failed({*each});
    if (!each->peer.is_foreign()) unannounced_.push_back(each);
    return true;
  });
  announce_failed_ranks();
}

void request_handler::receive(const announce_failures& /*letter*/) {
  announces_failures_ = true;
  announce_failed_ranks();
}

/// Unasked, such messages would only puzzle those who look at a rank's queues.
void request_handler::announce_failed_ranks() {
  if (!announces_failures_) return;
  for (const peer_failure* each : std::exchange(unannounced_, {})) {
    receiver_.announce({world_context + static_cast<std::uint64_t>(channel::failures),
                        static_cast<std::uint64_t>(outcome::peer_failed),
                        static_cast<std::int32_t>(each->peer.index)},
                       each->cause);
  }
}

/// The whole job hears of it, members or not. So it needs no links of its own, and gets past any
/// member that has died, or has freed the communicator, or is yet to make it.
void request_handler::revoke(std::uint64_t context) {
  if (!notices().revoked.add(context)) return;
  has_revocations_ = is_wary_ = true;
  if (context == own_context::waves) recorder_.give_up();
  sender_.on_revocation(notices().revoked);
  recorder_.on_revocation();
  receiver_.on_revocation();
  settle_drains();
  if (context == self_context) return; // Each rank has its own by that number.
  const wire::frame_header news = wire::control_header(wire::kind::revocation, context, 0);
  vigil_.tell_all(news);
  for (const peer_id each : notices().guests.senders_on(context).foreigners)
    outlet_.send_control(each, news, transport::urgency::urgent);
}

/// A wave needs every rank. Without one, the others may never join it, and must not be waited for.
void request_handler::review_wave() {
  if (recorder_.is_in_vain()) revoke(own_context::waves);
  is_wary_ = has_revocations_ || recorder_.is_marking();
}

void request_handler::keep_vigil(peer_id from, const wire::frame_header& header) {
  if (wire::kind_of(header) == wire::kind::greeting) return vigil_.on_greeting(from);
  vigil_.on_obituary(from, wire::number_of(header), wire::value_of(header));
  confirm_failures();
}

} // namespace herald::actors
