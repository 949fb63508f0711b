#include "actors/request_handler/surveyor.hpp"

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

void add_waiter(survey& result, const survey_draft::waiter& waiter, const sender& sends) {
  waiter_entry entry = waiter.entry;
  const bool is_served = !std::ranges::all_of(
      waiter.operations, [](const operation* each) { return each && is_pending(*each); });
  if (entry.is(waiter_entry::any) && is_served) return; // It is about to wake.
  entry.first_awaited = static_cast<std::uint16_t>(result.awaited.size());
  for (const operation* each : waiter.operations) {
    if (each == nullptr || !is_pending(*each)) continue;
    if (result.awaited.size() == survey::max_awaited) {
      entry.traits |= waiter_entry::partial;
      break;
    }
    if (each->has_deadline) entry.traits |= waiter_entry::timed;
    result.awaited.push_back(entry_for(*each, sends));
    ++entry.awaited_count;
  }
  result.waiters.push_back(entry);
}

} // namespace

void complete_survey(survey_draft& draft, const sender& sends, const receiver& receives) {
  survey& result = draft.result;
  result.waiters.clear();
  for (auto* list : {&result.awaited, &result.posted, &result.unexpected}) list->clear();
  for (const survey_draft::waiter& each : draft.waiters()) add_waiter(result, each, sends);
  receives.posted().visit_oldest(survey::max_queued, [&](const operation& each) {
    result.posted.push_back(entry_for(each, sends));
  });
  receives.unexpected().visit_ends(survey::max_queued, [&](const held_message& each) {
    result.unexpected.push_back(entry_for(each));
  });
  draft.complete = true;
}

} // namespace herald::actors
