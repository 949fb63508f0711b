#include "actors/protocols/matching/sender.hpp"

namespace herald::actors {
namespace {

using transport::urgency;

/// Only its receiver can take back a small synchronous send, and gets this long to do so.
constexpr duration time_to_withdraw = std::chrono::milliseconds(100);
constexpr duration time_to_next_try = std::chrono::milliseconds(1);

} // namespace

/// Null unless a message of this size is next in line, and has the credit to go eagerly.
link* sender::link_for_eager(peer_id peer, std::size_t bytes) const {
  link* const to = frames.find(peer);
  if (to == nullptr || to->detours != 0 || !to->waiting.empty() || bytes > eager_limit_bytes_ ||
      to->credit < eager_cost(bytes)) [[unlikely]]
    return nullptr;
  return to;
}

bool sender::try_at_once(peer_id peer, const envelope& label, const memory::buffer& data) {
  link* const to = link_for_eager(peer, data.size);
  if (to == nullptr || log.is_open() ||
      !frames.try_send(*to, wire::envelope_header(wire::type::eager, label, data.size), data))
    return false;
  to->credit -= eager_cost(transport::whole_payload_bytes);
  ++to->sent;
  return true;
}

bool sender::try_eagerly(operation& send) {
  link* const to = link_for_eager(send.peer, send.data.size);
  if (to == nullptr) return false;
  to->credit -= eager_cost(send.data.size);
  send_eagerly(*to, send, action::send);
  return true;
}

void sender::start(operation& send) {
  link& to = frames.to(send.peer);
  if (to.failure != nullptr) return completions.release(send, *to.failure);
  if (to.waiting.empty() && transmit(to, send)) return;
  send.progress = operation::stage::awaiting_credit;
  to.waiting.push_back(send);
}

/// Puts a message's envelope on its way, or returns false if it must wait for credit.
bool sender::transmit(link& to, operation& send) {
  const bool is_small = send.data.size <= eager_limit_bytes_;
  if (is_small && flow_control::try_pay(to, eager_cost(send.data.size))) {
    send_eagerly(to, send, send.kind);
    return true;
  }
  if (!is_small || to.for_credit == link::asking::denied) {
    request_to_send(to, send);
    return true;
  }
  if (to.for_credit == link::asking::no) {
    traffic_counters::count_stall(to.traffic);
    log.note(event::kind::credit_stall, to.peer, send.match.wanted, send.data.size, 0);
    credit.ask(to, eager_cost(send.data.size));
  }
  return false;
}

void sender::number(link& to, operation& send) {
  send.progress = operation::stage::sent;
  send.number = to.sent++;
  log.note(event::kind::sent, to.peer, send.match.wanted, send.data.size, send.number);
}

void sender::send_eagerly(link& to, operation& send, action how) {
  number(to, send);
  const bool sync = how == action::send_synchronous;
  if (sync) [[unlikely]] {
    ++send.holds;
    bulk.await_sink(send);
  }
  const wire::type kind = sync ? wire::type::eager_sync : wire::type::eager;
  frames.send(to, wire::envelope_header(kind, send.match.wanted, send.data.size), send.data,
              how == action::send ? urgency::relaxed : urgency::urgent, &send);
}

void sender::request_to_send(link& to, operation& send) {
  number(to, send);
  const remote_buffer data = bulk.expose(to, send);
  frames.send_control(to, wire::envelope_header(wire::type::request_to_send, send.match.wanted),
                      urgency::urgent, frame::bytes_of(data));
}

void sender::on_credit(link& to) {
  // A send leaves the queue first, because once it has gone it may no longer exist.
  while (operation* send = to.waiting.pop_front()) {
    if (!transmit(to, *send)) return to.waiting.push_front(*send);
  }
}

void sender::connect(peer_id peer) {
  link& to = frames.to(peer);
  if (to.carrier == nullptr && to.parked == 0) credit.ask(to, 1);
}

// Sends that are under way.

bool sender::has_unmatched(std::uint64_t context, std::uint64_t ignore) const {
  const auto concerns = [&](const operation* send) {
    return ((send->match.wanted.context ^ context) & ~ignore) == 0;
  };
  bool found = std::ranges::any_of(bulk.sources(), concerns);
  frames.for_each_link([&](const link& to) {
    for (operation* send = to.waiting.front(); send != nullptr; send = to.waiting.after(*send))
      found |= concerns(send);
  });
  return found;
}

pending_entry::state sender::state_of(const operation& send) const {
  using state = pending_entry::state;
  if (send.progress == operation::stage::awaiting_credit) return state::awaiting_credit;
  if (send.progress != operation::stage::sent || !bulk.awaits_sink(send)) return state::moving;
  const bool could_be_eager = send.kind == action::send && send.data.size <= eager_limit_bytes_;
  return could_be_eager ? state::over_budget : state::unmatched;
}

// Sends that end early.

/// A message that has left can be taken back only by its receiver, even if its send is done.
void sender::cancel(operation& send) {
  link* const to = frames.find(send.peer);
  if (to == nullptr) return notifier::end_command(send);
  if (send.progress == operation::stage::sent && to->failure == nullptr &&
      withdraw(*to, send, &send)) {
    send.progress = operation::stage::withdrawing;
    return;
  }
  if (send.progress == operation::stage::awaiting_credit) {
    send.progress = operation::stage::idle;
    to->waiting.erase(send);
    completions.release(send, outcome::cancelled);
    on_credit(*to);
  }
  notifier::end_command(send);
}

/// A message that its receiver may be reading from the send's own memory has to be waited for.
void sender::expire(operation& send, time_point now) {
  using stage = operation::stage;
  link* const to = frames.find(send.peer);
  if (to == nullptr || to->failure != nullptr || send.progress == stage::awaiting_credit ||
      bulk.is_readable(send))
    return cancel(send);
  if (send.kind == action::send_synchronous && send.progress == stage::sent) {
    completions.set_deadline(send, now + time_to_withdraw);
    return cancel(send);
  }
  if (!frames.reclaim(*to, send)) {
    completions.set_deadline(send, now + time_to_next_try);
    return notifier::end_command(send);
  }
  if (std::exchange(send.progress, stage::idle) == stage::withdrawing) {
    withdrawing_[{send.peer, send.number}] = nullptr;
    send.result = outcome::cancelled;
    notifier::end_command(send);
  }
  if (bulk.abandon(send)) {
    withdraw(*to, send, nullptr);
    completions.release(send, outcome::cancelled);
  }
  notifier::end_command(send);
}

/// Returns false if the receiver has been asked already.
bool sender::withdraw(link& to, const operation& send, operation* cancelled) {
  if (!withdrawing_.try_emplace({to.peer, send.number}, cancelled).second) return false;
  frames.send_control(to, wire::envelope_header(wire::type::withdraw, send.match.wanted),
                      urgency::urgent, frame::bytes_of(send.number));
  return true;
}

void sender::on_withdrawn(link& from, std::uint64_t number, bool is_gone) {
  const auto asked = withdrawing_.extract({from.peer, number});
  if (asked.empty()) throw frame::violation("it answered no withdrawal");
  operation* const cancelled = asked.mapped();
  if (cancelled != nullptr) {
    cancelled->progress = operation::stage::idle;
    if (is_gone) cancelled->result = outcome::cancelled;
  }
  if (operation* send = is_gone ? bulk.take_back(from.peer, number) : nullptr)
    completions.release(*send);
  if (cancelled != nullptr) notifier::end_command(*cancelled);
}

void sender::end_waiting(const judge& ending_of) {
  std::vector<link*> links; // A judge may send to a new peer.
  frames.for_each_link([&](link& to) {
    if (!to.waiting.empty()) links.push_back(&to);
  });
  for (link* to : links) {
    for (operation* next = to->waiting.front(); next != nullptr;) {
      operation& send = *std::exchange(next, to->waiting.after(*next));
      const ending end = ending_of(send);
      if (end.result == outcome::success) continue;
      send.progress = operation::stage::idle;
      send.failure = end.failure;
      to->waiting.erase(send);
      completions.release(send, end.result);
    }
  }
}

void sender::end_unmatched(const judge& ending_of) {
  end_waiting(ending_of);
  for (operation* send : bulk.sources()) {
    const ending end = ending_of(*send);
    if (end.result == outcome::success || !withdraw(frames.to(send->peer), *send, nullptr))
      continue;
    send->result = end.result;
    send->failure = end.failure;
  }
}

void sender::on_peer_lost(link& with) {
  while (operation* send = with.waiting.pop_front()) {
    send->progress = operation::stage::idle;
    completions.release(*send, *with.failure);
  }
  std::erase_if(withdrawing_, [&](const auto& each) {
    if (each.first.first != with.peer) return false;
    if (each.second != nullptr) notifier::end_command(*each.second);
    return true;
  });
}

} // namespace herald::actors
