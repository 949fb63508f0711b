// What a lost peer, a failed member and a revocation do to receives and messages.

#include "actors/communicator.hpp"
#include "actors/request_handler/receiver.hpp"

namespace herald::actors {

/// Messages that came whole can still be received.
void receiver::on_peer_lost(peer_id peer, const peer_failure& failure) {
  if (source* from = sources_.find(peer)) {
    if (from->filling_receive != nullptr) out_.release(*from->filling_receive, failure);
    stop_filling(*from);
    sources_.erase(peer);
  }
  lookout_.note_loss();
  const auto needs_peer = [&](const operation& receive) {
    if (receive.match.wanted.source != any_source) return receive.peer == peer;
    return peer.is_foreign() && lookout_.watch_over(receive) != nullptr;
  };
  for (operation* receive : take_waiting(needs_peer)) out_.release(*receive, failure);
}

/// Another thread may acknowledge a failure at any time, so each receive's is looked up only once.
void receiver::on_casualty() {
  std::map<const operation*, const peer_failure*> obstacles;
  const auto is_doomed = [&](const operation& receive) {
    const peer_failure* failure = obstacle_to(receive);
    return failure != nullptr && obstacles.emplace(&receive, failure).second;
  };
  for (operation* receive : take_waiting(is_doomed)) out_.release(*receive, *obstacles[receive]);
}

const peer_failure* receiver::obstacle_to(const operation& wildcard) const {
  if (!wildcard.heeds_failures) return nullptr;
  return wildcard.team->failures->unacknowledged(*wildcard.team, board_.casualties);
}

void receiver::on_revocation() {
  const revocation_list& revoked = board_.revoked;
  for (held_message* each :
       detain_if([&](const held_message& each) { return revoked.voids(each.label); }))
    dismiss(*each, wire::kind::voided);
  for (operation* receive :
       take_waiting([&](const operation& each) { return revoked.voids(each.match.wanted); }))
    out_.release(*receive, outcome::revoked);
}

} // namespace herald::actors
