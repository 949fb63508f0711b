#include "actors/protocols/matching/snapshot_part.hpp"

#include "actors/operations/receipt.hpp"

namespace herald::actors {
namespace {

using role = pending_entry::role;
using state = pending_entry::state;

/// A probe that does not wait is shown before it starts. An operation that reports to an actor
/// never sets `done`.
bool is_pending(const operation& work) {
  if (work.kind == action::try_probe || work.kind == action::try_claim) return true;
  return work.reply_to != nullptr ? work.holds != 0 : !work.done;
}

pending_entry entry_for(const operation& work, const sender& sends) {
  const envelope& label = work.match.wanted;
  if (work.is_send()) {
    return {role::send,      sends.state_of(work),
            work.peer.index, label.context,
            label.bits,      0,
            work.data.size,  0};
  }
  if (receipt::awaits_lock(work)) {
    return {role::lock,
            state::unmatched,
            lock_claim::decode(label.bits).peer,
            label.context,
            label.bits,
            0,
            0,
            0};
  }
  if (work.kind >= action::receive_claimed) return {role::other, state::moving, 0, 0, 0, 0, 0, 0};
  const bool once = work.kind == action::try_probe || work.kind == action::try_claim;
  const bool posted = !once && work.progress == operation::stage::posted;
  const bool unmatched = once || posted;
  return {work.kind == action::receive ? role::receive : role::probe,
          unmatched ? state::unmatched : state::moving,
          unmatched && label.source == any_source ? pending_entry::any_peer : work.peer.index,
          label.context,
          label.bits,
          work.match.ignore,
          work.data.size,
          posted && work.kind != action::probe ? nanoseconds_of(work.queued_at) : 0};
}

pending_entry entry_for(const held_message& message) {
  return {role::message,      state::unmatched,
          message.peer.index, message.label.context,
          message.label.bits, 0,
          message.size,       nanoseconds_of(message.queued_at)};
}

} // namespace

void add_to_snapshot(snapshot_draft& draft, std::uint8_t index, const sender& sends,
                     const receiver& receives) {
  for (snapshot_draft::waiter& waiter : draft.waiters()) {
    for (const operation* each : waiter.operations) {
      if (each == nullptr || each->kind >= action::call ||
          request_handlers::index_of(*each) != index || !is_pending(*each))
        continue;
      if (each->has_deadline) waiter.entry.traits |= waiter_entry::timed;
      waiter.pending.push_back(entry_for(*each, sends));
    }
  }
  receives.posted().visit_oldest(wait_snapshot::max_queued, [&](const operation& each) {
    draft.result.posted.push_back(entry_for(each, sends));
  });
  receives.unexpected().visit_ends(wait_snapshot::max_queued, [&](const held_message& each) {
    draft.result.unexpected.push_back(entry_for(each));
  });
}

} // namespace herald::actors
