#include "actors/request_handler/sender.hpp"

#include "actors/request_handler/held_message.hpp"

namespace herald::actors {
namespace {

using transport::urgency;
using stage = operation::stage;

constexpr std::uint64_t max_credit = std::uint64_t{1} << 48;

} // namespace

sender::sender(outlet& out, ledger& traffic, const protocol_options& options,
               std::int64_t initial_credit, const memory::shared_heap& heap, peer_id self)
    : out_(out),
      traffic_(traffic),
      heap_(heap),
      self_(self),
      eager_limit_bytes_(options.eager_limit_bytes),
      path_(options.path),
      initial_credit_(initial_credit) {}

bool sender::try_plainly(operation& send) {
  destination* to = destinations_.find(send.peer);
  if (to == nullptr || to->failure != nullptr || !to->awaiting_credit.empty() ||
      !try_pay(*to, send)) [[unlikely]]
    return false;
  send_eagerly(*to, send, action::send);
  return true;
}

void sender::start(operation& send) {
  destination& to = destination_of(send.peer);
  if (to.failure != nullptr) return out_.release(send, *to.failure);
  if (to.awaiting_credit.empty() && transmit(to, send)) return;
  send.progress = stage::awaiting_credit;
  to.awaiting_credit.push_back(send);
}

/// Puts a message's envelope on its way, or returns false if it must wait for credit.
bool sender::transmit(destination& to, operation& send) {
  if (try_pay(to, send)) {
    send_eagerly(to, send, send.kind);
    return true;
  }
  if (send.data.size > eager_limit_bytes_ || to.state == destination::standing::denied) {
    offer(to, send);
    return true;
  }
  if (to.state == destination::standing::normal) {
    traffic_.count_stall(to.account, send);
    ask_for_credit(send.peer, to, eager_cost(send.data.size));
  }
  return false;
}

/// Takes the credit for a message that may go eagerly.
bool sender::try_pay(destination& to, const operation& send) const {
  if (send.data.size > eager_limit_bytes_) return false;
  const std::int64_t left = to.credit - eager_cost(send.data.size);
  if (left >= 0) [[likely]]
    to.credit = left;
  return left >= 0;
}

void sender::ask_for_credit(peer_id peer, destination& to, std::int64_t need) {
  to.state = destination::standing::asked;
  ++awaited_;
  out_.send_control(
      peer, wire::control_header(wire::kind::need_credit, 0, static_cast<std::uint64_t>(need)),
      urgency::urgent);
}

void sender::hail(peer_id foreigner) {
  if (destinations_.find(foreigner) == nullptr)
    ask_for_credit(foreigner, destination_of(foreigner), 1);
}

bool sender::has_heard_from(peer_id peer) const {
  const destination* to = destinations_.find(peer);
  return to != nullptr && to->has_answered;
}

bool sender::has_unmatched(std::uint64_t context, std::uint64_t ignore) const {
  bool found = false;
  const auto check = [&](const operation& send) {
    found |= ((send.match.wanted.context ^ context) & ~ignore) == 0;
  };
  destinations_.for_each([&](const destination& to) {
    for (const auto& [number, send] : to.unmatched) check(*send);
    for (operation* send = to.awaiting_credit.front(); send != nullptr;
         send = chain<operation>::after(*send))
      check(*send);
  });
  return found;
}

void sender::send_eagerly(destination& to, operation& send, action how) {
  send.progress = stage::sent;
  send.number = to.next_number++;
  traffic_.count_sent(to.account, ledger::protocol::eager, send);
  const bool sync = how == action::send_synchronous;
  if (sync) [[unlikely]] {
    ++send.holds;
    await_match(to, send);
  }
  const wire::kind kind = sync ? wire::kind::eager_sync : wire::kind::eager;
  out_.send_data(to.route, send, wire::envelope_header(kind, send.match.wanted, send.data.size),
                 send.data, lane::ordered,
                 how == action::send ? urgency::relaxed : urgency::urgent);
}

void sender::offer(destination& to, operation& send) {
  send.progress = stage::sent;
  send.number = to.next_number++;
  traffic_.count_sent(to.account, ledger::protocol::rendezvous, send);
  await_match(to, send);
  const wire::terms offered{send.data.size, place_of(to, send)};
  out_.send_control(send.peer, wire::envelope_header(wire::kind::offer, send.match.wanted),
                    urgency::urgent, wire::bytes_of(offered));
}

/// Where the receiver could pull the payload from. A grant for that lasts until it has answered.
memory::far_place sender::place_of(destination& to, const operation& send) {
  if (!send.data.contiguous()) return {};
  const memory::far_place plain{reinterpret_cast<std::uint64_t>(send.data.base)};
  if (send.peer == self_) return plain;
  if (path_ == large_path::pull ||
      (path_ == large_path::automatic && send.data.size >= least_granted_bytes)) {
    memory::grant access =
        out_.expose(send.peer, {send.data.base, send.data.size}, memory::far_rights::read);
    if (access) return to.grants.emplace(send.number, std::move(access)).first->second.place;
  }
  const std::uint64_t token = heap_.token_for(send.data.base, send.data.size);
  return token != 0 ? memory::far_place{token} : plain;
}

void sender::await_match(destination& to, operation& send) {
  to.unmatched.emplace(send.number, &send);
  ++awaited_;
  if (send.data.size > eager_limit_bytes_) ++offers_out_;
}

operation* sender::take_unmatched(destination& to, std::uint64_t number) {
  const auto found = to.unmatched.find(number);
  if (found == to.unmatched.end()) return nullptr;
  operation* send = found->second;
  to.unmatched.erase(found);
  to.grants.erase(number);
  --awaited_;
  if (send->data.size > eager_limit_bytes_) --offers_out_;
  return send;
}

void sender::on_answer(peer_id from, const wire::frame_header& header,
                       std::span<const std::byte> fields) {
  destination& to = destination_of(from);
  if (to.failure != nullptr) return;
  to.has_answered = true;
  const wire::kind kind = wire::kind_of(header);
  const std::uint64_t value = wire::value_of(header);
  if (kind == wire::kind::credit) return on_credit(to, value);
  if (kind == wire::kind::withdrawn) return on_withdrawn(to, wire::number_of(header), value != 0);

  const auto found = to.unmatched.find(wire::number_of(header));
  if (found == to.unmatched.end() || value > found->second->data.size)
    throw wire::violation("it answered a message that was not sent");
  const auto landing =
      kind == wire::kind::push ? wire::fields_in<memory::far_place>(fields) : memory::far_place{};
  if (kind == wire::kind::push && (value == 0 || !landing.has_keys()))
    throw wire::violation("it asked for a write to nowhere");
  operation* send = take_unmatched(to, wire::number_of(header));
  if (kind == wire::kind::clear) {
    out_.send_data(to.route, *send, wire::control_header(wire::kind::data, 0, 0),
                   {send->data.base, value, send->data.shape}, lane::bulk, urgency::relaxed);
  } else if (kind == wire::kind::push) {
    out_.copy(*send, copy_kind::push, value, landing);
  } else if (kind == wire::kind::refused) {
    out_.release(*send, outcome::too_many_envelopes);
  } else if (kind == wire::kind::voided) {
    out_.release(*send, outcome::revoked);
  } else {
    out_.release(*send);
  }
}

/// After a write that has failed, the offer stands again, and the receiver asks for a stream.
void sender::on_pushed(outgoing& frame) {
  if (!frame.failed || out_.failure_of(frame.peer) == nullptr) {
    const bool written = !std::exchange(frame.failed, false);
    const std::uint64_t number = frame.owner->number;
    if (!written) await_match(destination_of(frame.peer), *std::exchange(frame.owner, nullptr));
    out_.send_control(frame.peer,
                      wire::control_header(wire::kind::written, number, written ? 1 : 0),
                      written ? urgency::relaxed : urgency::urgent);
  }
  out_.recycle(frame);
}

void sender::on_credit(destination& to, std::uint64_t bytes) {
  if (bytes > max_credit - static_cast<std::uint64_t>(to.credit))
    throw wire::violation("it gave absurd credit");
  if (to.state == destination::standing::asked) --awaited_;
  to.state = bytes == 0 ? destination::standing::denied : destination::standing::normal;
  to.credit += static_cast<std::int64_t>(bytes);
  drain(to);
}

void sender::drain(destination& to) {
  // A send leaves the queue first, because once it has gone it may no longer exist.
  while (operation* send = to.awaiting_credit.pop_front()) {
    if (!transmit(to, *send)) return to.awaiting_credit.push_front(*send);
  }
}

pending_entry::state sender::state_of(const operation& send) const {
  using state = pending_entry::state;
  if (send.progress == stage::awaiting_credit) return state::awaiting_credit;
  const destination* to = destinations_.find(send.peer);
  if (send.progress != stage::sent || !to->unmatched.contains(send.number)) return state::moving;
  const bool could_be_eager = send.kind == action::send && send.data.size <= eager_limit_bytes_;
  return could_be_eager ? state::over_budget : state::unmatched;
}

/// A message that has left can be taken back only by its receiver, even if its send is done.
void sender::cancel(operation& send) {
  destination* const known = destinations_.find(send.peer);
  if (known == nullptr) return notifier::end_errand(send);
  destination& to = *known;
  if (send.progress == stage::sent && to.failure == nullptr) {
    send.progress = stage::withdrawing;
    to.withdrawing.emplace(send.number, &send);
    ++awaited_;
    out_.send_control(send.peer, wire::envelope_header(wire::kind::withdraw, send.match.wanted),
                      urgency::urgent, wire::bytes_of(send.number));
    return;
  }
  if (send.progress == stage::awaiting_credit) {
    send.progress = stage::idle;
    to.awaiting_credit.erase(send);
    out_.release(send, outcome::cancelled);
    drain(to);
  }
  notifier::end_errand(send);
}

void sender::on_withdrawn(destination& to, std::uint64_t number, bool gone) {
  if (!to.withdrawing.contains(number)) throw wire::violation("it answered no withdrawal");
  operation& send = *to.withdrawing.at(number);
  to.withdrawing.erase(number);
  --awaited_;
  send.progress = stage::idle;
  if (gone) {
    send.result = outcome::cancelled;
    if (take_unmatched(to, number) != nullptr) out_.release(send);
  }
  notifier::end_errand(send);
}

void sender::on_revocation(const revocation_list& revoked) {
  destinations_.for_each([&](destination& to) {
    for (operation* next = to.awaiting_credit.front(); next != nullptr;) {
      operation& send = *std::exchange(next, chain<operation>::after(*next));
      if (!revoked.voids(send.match.wanted)) continue;
      send.progress = stage::idle;
      to.awaiting_credit.erase(send);
      out_.release(send, outcome::revoked);
    }
  });
}

void sender::on_peer_lost(peer_id peer, const peer_failure& failure) {
  destination& to = destination_of(peer);
  to.failure = &failure;
  if (std::exchange(to.state, destination::standing::normal) == destination::standing::asked)
    --awaited_;
  while (operation* send = to.awaiting_credit.pop_front()) {
    send->progress = stage::idle;
    out_.release(*send, failure);
  }
  for (const auto& [number, send] : by_number(to.unmatched))
    out_.release(*take_unmatched(to, number), failure);
  awaited_ -= to.withdrawing.size();
  for (const auto& [number, send] : std::exchange(to.withdrawing, {})) notifier::end_errand(*send);
}

} // namespace herald::actors
