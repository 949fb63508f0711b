#include "actors/protocols/recovery/recovery_filter.hpp"

namespace herald::actors {
namespace {

constexpr std::size_t max_watched_contexts = 1024;

} // namespace

bool recovery_filter::before_start(operation& work) {
  if (!communicators_.voids(work.match.wanted)) return aborts_.before_start(work);
  host_.completions.release(work, outcome::revoked);
  return true;
}

/// A send that has left ends when its receiver has heard of the revocation.
void recovery_filter::handle(const context_revoked& /*message*/) {
  watch_starts(true);
  watch_arrivals(true);
  const auto is_void = [&](const operation& each) {
    return communicators_.voids(each.match.wanted);
  };
  host_.sends.end_waiting([&](const operation& each) {
    return sender::ending{is_void(each) ? outcome::revoked : outcome::success};
  });
  for (held_message* each : host_.receives.intercept_if(
           [&](const held_message& each) { return communicators_.voids(each.label); }))
    on_intercepted(*each);
  for (operation* receive : host_.receives.take_waiting(is_void))
    host_.completions.release(*receive, outcome::revoked);
  aborts_.review_transfers();
}

bool recovery_filter::on_frame(link& from, const frame::header& header, frame::bytes /*payload*/) {
  if (!aborts_.on_frame(from, header)) return false;
  watch_starts(true);
  return true;
}

// Receives from any source.

const peer_failure* recovery_filter::obstacle_to(const operation& receive) {
  const bool waits = receive.kind != action::try_probe && receive.kind != action::try_claim;
  const peer_failure* found =
      waits && receive.match.wanted.context >= across_jobs ? watch_other_jobs(receive) : nullptr;
  return found != nullptr ? found : unacknowledged_failure(receive);
}

const peer_failure* recovery_filter::unacknowledged_failure(const operation& receive) const {
  if (receive.scope != failure_scope::wildcard) return nullptr;
  return receive.comm->failures->unacknowledged(*receive.comm, host_.peers.failed());
}

/// A launcher ends a job that loses a rank, but nobody ends the jobs that are connected to it. Only
/// a link tells of a death there, so a receive makes the links to those who could match it.
///
/// If it takes any source, returns why it would wait in vain: one of them has died, or all its
/// senders have gone. In a job that keeps going, a death counts only until it is acknowledged.
const peer_failure* recovery_filter::watch_other_jobs(const operation& receive) {
  const envelope& wanted = receive.match.wanted;
  if (wanted.source != any_source) {
    if (receive.peer.is_external()) host_.sends.connect(receive.peer);
    return nullptr;
  }
  if (watched_.contains(wanted.context)) return nullptr;
  const peer_table::senders senders = host_.peers.senders_on(wanted.context);
  bool all_gone = senders.are_all;
  for (const peer_id each : senders.externals) {
    host_.sends.connect(each);
    const peer_failure* failure = host_.frames.failure_of(each);
    all_gone &= failure != nullptr;
    if (failure != nullptr && !keeps_going_ && failure->counts_as_failed()) return failure;
  }
  if (all_gone) return host_.frames.failure_of(senders.externals.front());
  if (watched_.size() == max_watched_contexts) watched_.clear();
  watched_.insert(wanted.context);
  return nullptr;
}

void recovery_filter::on_peer_lost(const peer_lost& news) {
  if (!news.peer.is_external()) return;
  watched_.clear();
  const auto is_in_vain = [&](const operation& each) {
    return each.match.wanted.source == any_source && watch_other_jobs(each) != nullptr;
  };
  for (operation* receive : host_.receives.take_waiting(is_in_vain))
    host_.completions.release(*receive, *news.failure);
}

// Failures.

void recovery_filter::on_failures_changed(const failures_changed& news) {
  if (news.confirmed == nullptr) {
    // Another thread may acknowledge a failure at any time, so each receive's is looked up once.
    std::map<const operation*, const peer_failure*> causes;
    const auto is_doomed = [&](const operation& receive) {
      const peer_failure* failure = unacknowledged_failure(receive);
      return failure != nullptr && causes.emplace(&receive, failure).second;
    };
    for (operation* receive : host_.receives.take_waiting(is_doomed))
      host_.completions.release(*receive, *causes[receive]);
    return;
  }
  if (keeps_going_) {
    watch_starts(true);
    aborts_.on_failure(news.confirmed->peer);
  }
  if (host_.index == request_handlers::index_for(world_context) &&
      !news.confirmed->peer.is_external())
    unannounced_.push_back(news.confirmed);
  announce_failed_ranks();
}

void recovery_filter::handle(const announce_failures& /*message*/) {
  announces_failures_ = true;
  announce_failed_ranks();
}

/// Unasked, such messages would only puzzle those who look at a rank's queues.
void recovery_filter::announce_failed_ranks() {
  if (!announces_failures_) return;
  for (const peer_failure* each : std::exchange(unannounced_, {})) {
    host_.receives.announce({sibling_of(world_context, subcontext::notices),
                             static_cast<std::uint64_t>(outcome::peer_failed),
                             static_cast<std::int32_t>(each->peer.index)},
                            each->cause);
  }
}

} // namespace herald::actors
