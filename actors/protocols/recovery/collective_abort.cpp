#include "actors/protocols/recovery/collective_abort.hpp"

namespace herald::actors {

bool collective_abort::before_start(operation& target) {
  if (target.scope != failure_scope::collective) return false;
  const bool has_match = !target.is_send() && host_.receives.has_message_for(target);
  const ending end = review(target, has_match);
  if (end.result == outcome::success) return false;
  target.failure = end.failure;
  host_.completions.release(target, end.result);
  if (has_new_abort_) review_transfers();
  return true;
}

void collective_abort::on_failure(peer_id failed) {
  entry_for(name_of(failed));
  review_transfers();
}

/// A query also spreads the news of a death in another job, of which only a link would tell.
bool collective_abort::on_frame(link& with, const frame::header& header) {
  const auto what = frame::type_of<type>(header);
  if (what != type::abort_query && what != type::abort_notice) return false;
  if (with.has(link::is_client)) throw frame::violation("it posed as a rank");
  const peer_id from = with.peer;
  rank_name name{frame::number_of(header), frame::value_of(header)};
  if (name.job == host_.peers.global_name_of(self_).job) name.job = 0;
  failed_rank& failed = entry_for(name);
  if (what == type::abort_notice) {
    failed.asked[from] = true;
  } else if (std::ranges::find(failed.askers, from) == failed.askers.end()) {
    failed.askers.push_back(from);
  }
  review_transfers();
  return true;
}

void collective_abort::answer_queries() {
  for (failed_rank& failed : failures_) {
    if (failed.askers.empty() || !is_reported(failed)) continue;
    for (const peer_id each : std::exchange(failed.askers, {}))
      send(type::abort_notice, each, failed.name);
  }
}

/// Asks the transfer's peer about each failed member, unless that has been done.
collective_abort::ending collective_abort::review(const operation& transfer, bool has_match) {
  if (transfer.scope != failure_scope::collective) return {};
  member_failures::abort_state& state = transfer.comm->failures->aborts;
  if (state.parent_context && table_.is_revoked(*state.parent_context))
    return {outcome::revoked, nullptr};
  const bool can_answer = transfer.peer != self_ && host_.frames.listens_to(transfer.peer);
  for (const std::size_t place : failed_members_of(*transfer.comm)) {
    failed_rank& failed = failures_[place];
    if (!can_answer || transfer.peer == failed.cause.peer) continue;
    const auto [entry, is_new] = failed.asked.try_emplace(transfer.peer, false);
    if (is_new) send(type::abort_query, transfer.peer, failed.name);
    if (!entry->second || has_match || state.cause != nullptr) continue;
    const peer_failure* seen = host_.frames.failure_of(failed.cause.peer);
    state.cause = seen != nullptr && seen->kind == outcome::peer_failed ? seen : &failed.cause;
    failed.has_aborted = has_new_abort_ = true;
  }
  const peer_failure* cause = state.cause;
  return {cause != nullptr ? outcome::peer_failed : outcome::success, cause};
}

/// One transfer's abort ends the others of its communicator, which may have been passed already.
void collective_abort::review_transfers() {
  const auto ending_of = [&](const operation& transfer) { return review(transfer, false); };
  do {
    has_new_abort_ = false;
    host_.sends.end_unmatched(ending_of);
    for (operation* receive : host_.receives.take_waiting(
             [&](const operation& each) { return ending_of(each).result != outcome::success; })) {
      const ending end = ending_of(*receive);
      receive->failure = end.failure;
      host_.completions.release(*receive, end.result);
    }
  } while (has_new_abort_);
  answer_queries();
}

const std::vector<std::size_t>& collective_abort::failed_members_of(const communicator& comm) {
  if (!communicators_.contains(comm.failures) && std::has_single_bit(communicators_.size()))
    std::erase_if(communicators_, [](const auto& each) { return each.first.expired(); });
  failed_members& known = communicators_[comm.failures];
  for (; known.checked < failures_.size(); ++known.checked) {
    failed_rank& failed = failures_[known.checked];
    if (const std::optional<peer_id> member = member_named(comm, failed.name)) {
      if (failed.cause.peer != *member) failed.cause.peer = *member; // Others may be reading it.
      known.places.push_back(known.checked);
    }
  }
  return known.places;
}

std::optional<peer_id> collective_abort::member_named(const communicator& comm,
                                                      rank_name name) const {
  const group represented(comm.failures->aborts.represented);
  for (const group* members : {&comm.members, &comm.own_group(), &represented}) {
    for (int rank = 0; rank < members->size(); ++rank) {
      if (name_of(members->peer(rank)) == name) return members->peer(rank);
    }
  }
  return std::nullopt;
}

bool collective_abort::is_reported(const failed_rank& failed) const {
  const failed_set& failed_ranks = host_.peers.failed();
  // A rank that is cut off blames a live one, which will never ask about itself.
  const auto has_aborted_in_error = [&](const failed_rank& each) {
    return each.has_aborted && !failed_ranks.contains(each.cause.peer);
  };
  if (failed.has_aborted || failed_ranks.is_recovering() ||
      std::ranges::any_of(failures_, has_aborted_in_error))
    return true;
  for (std::size_t place = 0; place < failed_ranks.reported(); ++place) {
    if (name_of(failed_ranks[place].peer) == failed.name) return true;
  }
  return false;
}

collective_abort::failed_rank& collective_abort::entry_for(rank_name name) {
  const auto found = std::ranges::find(failures_, name, &failed_rank::name);
  return found != failures_.end() ? *found : failures_.emplace_back(failed_rank{name});
}

collective_abort::rank_name collective_abort::name_of(peer_id peer) const {
  return peer.is_external() ? host_.peers.global_name_of(peer) : rank_name{0, peer.index};
}

/// A job has a name only once it has met another.
void collective_abort::send(type what, peer_id to, rank_name about) {
  if (about.job == 0 && to.is_external()) about.job = host_.peers.global_name_of(self_).job;
  host_.frames.send_control(host_.frames.to(to), frame::make(what, about.job, about.rank),
                            transport::urgency::urgent);
}

} // namespace herald::actors
