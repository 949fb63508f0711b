#include "actors/request_handler/receiver.hpp"

#include <new>

namespace herald::actors {
namespace {

using transport::urgency;
using stage = operation::stage;

void describe(operation& target, const envelope& label, std::uint64_t size) {
  target.source = label.source;
  target.bits = label.bits;
  target.size = size;
}

/// For a receive whose message is larger than its buffer.
[[gnu::noinline]] void make_room(operation& receive) {
  if (!receive.fits_message) {
    receive.result = outcome::truncated;
  } else if (auto* room = new (std::nothrow) std::byte[receive.size]) {
    receive.data = {room, receive.size};
  } else {
    receive.result = outcome::no_memory;
  }
}

/// Ties a receive to its message, whose payload is yet to be copied.
void bind(operation& receive, peer_id peer, const envelope& label, std::uint64_t number,
          std::uint64_t size) {
  describe(receive, label, size);
  receive.peer = peer;
  receive.number = number;
  receive.moved = 0;
  if (size > receive.data.size) [[unlikely]]
    make_room(receive);
}

using memory::metric;
constexpr auto level = memory::metric_kind::level;
constexpr auto age = memory::metric_kind::age;

constexpr std::array posted_metrics{
    metric{"posted_receives", "Receives that wait for a message.", level},
    metric{"posted_bytes", "The size of the buffers of posted receives.", level},
    metric{"posted_oldest_age_seconds", "How long the oldest posted receive has waited.", age}};

constexpr std::array unexpected_metrics{
    metric{"unexpected_messages", "Messages that wait for a receive.", level},
    metric{"unexpected_bytes", "The size of unexpected messages, wherever their payloads wait.",
           level},
    metric{"unexpected_oldest_age_seconds", "How long the oldest unexpected message has waited.",
           age}};

} // namespace

receiver::receiver(board& notices, outlet& out, ledger& traffic, creditor& credit, fetcher& fetches,
                   lookout& foreigners, std::size_t max_envelopes)
    : board_(notices),
      out_(out),
      traffic_(traffic),
      credit_(credit),
      fetches_(fetches),
      lookout_(foreigners),
      max_envelopes_(max_envelopes),
      store_(notices.counters, credit),
      posted_gauge_(notices.counters, notices.time, posted_metrics),
      unexpected_gauge_(notices.counters, notices.time, unexpected_metrics) {}

receiver::~receiver() {
  while (held_message* message = unexpected_.oldest()) {
    unexpected_.remove(*message);
    claimed_.push_back(*message);
  }
  while (held_message* message = claimed_.pop_front()) store_.free(*message);
}

// When the receive comes.

bool receiver::try_plainly(operation& receive) {
  const bool may_be_doomed =
      out_.has_lost_any() || receive.heeds_failures || receive.match.wanted.context >= across_jobs;
  if (!unexpected_.empty() || may_be_doomed) [[unlikely]]
    return false;
  post(receive);
  return true;
}

void receiver::start(operation& receive) {
  if (receive.kind == action::receive_claimed) {
    claimed_.erase(*receive.claimed);
    return accept(receive, *receive.claimed);
  }
  held_message* message = unexpected_.empty() ? nullptr : unexpected_.find(receive.match);
  if (message == nullptr) return wait_for_match(receive);
  if (receive.kind == action::probe || receive.kind == action::try_probe) {
    describe(receive, message->label, message->size);
    return out_.release(receive);
  }
  unshelve(*message);
  if (receive.kind == action::receive) return accept(receive, *message);
  claim(receive, *message);
}

void receiver::wait_for_match(operation& receive) {
  if (receive.kind == action::try_probe || receive.kind == action::try_claim) {
    if (const peer_failure* failure = obstacle_to(receive)) return out_.release(receive, *failure);
    return out_.release(receive, outcome::nothing_waiting);
  }
  if (receive.match.wanted.context >= across_jobs) [[unlikely]] {
    if (const peer_failure* failure = lookout_.watch_over(receive))
      return out_.release(receive, *failure);
  }
  const bool is_directed = receive.match.wanted.source != any_source;
  if (const peer_failure* failure =
          is_directed ? out_.failure_of(receive.peer) : obstacle_to(receive)) [[unlikely]]
    return out_.release(receive, *failure);
  if (receive.kind != action::probe) return post(receive);
  receive.progress = stage::posted;
  probes_.add(receive);
}

void receiver::post(operation& receive) {
  receive.progress = stage::posted;
  posted_.add(receive);
  receive.queued_at = posted_gauge_.add(receive.data.size, receive.number);
}

void receiver::accept(operation& receive, held_message& message) {
  bind(receive, message.peer, message.label, message.number, message.size);
  if (message.is_offer()) {
    fetches_.start(receive, message.place());
  } else if (const peer_failure* failure =
                 message.filled < message.size ? out_.failure_of(message.peer) : nullptr) {
    out_.release(receive, *failure);
  } else if (!accept_eager(receive, message.kind, {message.payload(), message.filled})) {
    source& from = source_of(message.peer);
    from.filling_message = nullptr;
    from.filling_receive = &receive;
  }
  store_.discard(message);
}

void receiver::cancel(operation& receive) {
  if (receive.progress == stage::posted) {
    table_for(receive).remove(receive);
    note_unposted(receive);
    out_.release(receive, outcome::cancelled);
  }
}

// When the message comes.

void receiver::on_eager(peer_id peer, const wire::frame_header& header, bytes payload) {
  source& from = source_of(peer);
  if (from.filling_receive != nullptr || from.filling_message != nullptr) [[unlikely]] {
    return continue_eager(from, payload);
  }
  const envelope label = wire::envelope_of(header);
  const wire::kind kind = wire::kind_of(header);
  const std::size_t size = wire::size_of(header);
  wire::check_fits(payload, size);
  const std::uint64_t number = from.next_number++;
  operation* receive = take_receive(label);
  traffic_.count_received(from.account, ledger::protocol::eager, label, size, number,
                          receive != nullptr);
  if (receive != nullptr && receive->kind == action::receive) [[likely]] {
    bind(*receive, peer, label, number, size);
    if (!accept_eager(*receive, kind, payload)) [[unlikely]]
      from.filling_receive = receive;
    credit_.release(eager_cost(size));
  } else {
    shelve(hold_eager(from, {label, peer, kind, number, size, 0, {}}, payload), receive);
  }
  credit_.charge(peer, eager_cost(size));
}

std::size_t receiver::take_in_order(peer_id peer, std::span<const transport::frame_view> frames) {
  source& from = source_of(peer);
  if (is_mid_message(peer) || board_.events.is_open()) return 0;
  operation* const first = posted_.first_in_line();
  operation* next = first;
  std::size_t count = 0;
  std::uint64_t message_bytes = 0;
  std::uint64_t buffer_bytes = 0;
  for (; count < frames.size() && next != nullptr; ++count, next = chain<operation>::after(*next)) {
    const auto& [header, payload, size] = frames[count];
    const envelope label = wire::envelope_of(*header);
    if (!wire::is_whole_message(*header, size) || next->kind != action::receive ||
        !next->match.accepts(label) || size > next->data.size)
      break;
    bind(*next, peer, label, from.next_number + count, size);
    next->progress = stage::idle;
    next->data.write(0, payload, size);
    message_bytes += size;
    buffer_bytes += next->data.size;
  }
  if (count == 0) return 0;

  from.next_number += count;
  posted_.remove_before(next);
  posted_gauge_.remove(buffer_bytes, posted_, count);
  ledger::count_received(from.account, count, message_bytes);
  // Last, since an owner may then reuse its receive, or look at the counters.
  for (operation* done = first; done != next;)
    out_.release(*std::exchange(done, chain<operation>::after(*done)));
  const auto cost = static_cast<std::int64_t>(count) * eager_cost(transport::whole_payload_bytes);
  credit_.release(cost);
  credit_.charge(peer, cost);
  return count;
}

void receiver::on_offer(peer_id peer, const envelope& label, const wire::terms& offered) {
  const auto& [size, place] = offered;
  source& from = source_of(peer);
  const std::uint64_t number = from.next_number++;
  operation* receive = take_receive(label);
  traffic_.count_received(from.account, ledger::protocol::rendezvous, label, size, number,
                          receive != nullptr);
  if (receive != nullptr && receive->kind == action::receive) {
    bind(*receive, peer, label, number, size);
    fetches_.start(*receive, place);
  } else if (held_message* message =
                 hold_offer({label, peer, wire::kind::offer, number, size, 0, {}}, place,
                            receive != nullptr)) {
    shelve(*message, receive);
  }
}

operation* receiver::take_receive(const envelope& label) {
  operation* receive = posted_.take(label);
  if (receive != nullptr) note_unposted(*receive);
  return receive;
}

void receiver::note_unposted(operation& receive) {
  receive.progress = stage::idle;
  if (receive.kind != action::probe) posted_gauge_.remove(receive.data.size, posted_);
}

/// `payload` is as much of the message as has come so far. Returns false if more is due.
bool receiver::accept_eager(operation& receive, wire::kind kind, bytes payload) {
  fill(receive, payload);
  if (kind == wire::kind::eager_sync) [[unlikely]] {
    out_.send_control(receive.peer, wire::control_header(wire::kind::fetched, receive.number, 0),
                      urgency::relaxed);
  }
  if (receive.moved < receive.size) [[unlikely]]
    return false;
  out_.release(receive);
  return true;
}

void receiver::continue_eager(source& from, bytes part) {
  if (held_message* message = from.filling_message) {
    message->append(part);
    if (message->filled == message->size) stop_filling(from);
  } else if (accept_eager(*from.filling_receive, wire::kind::eager, part)) {
    from.filling_receive = nullptr;
  }
}

void receiver::stop_filling(source& from) {
  held_message* message = std::exchange(from.filling_message, nullptr);
  if (std::exchange(from.fills_in_vain, false)) dismiss(*message, std::nullopt);
}

bool receiver::withdraw(peer_id peer, const envelope& label, std::uint64_t number) {
  held_message* message = unexpected_.find(label, number);
  if (message == nullptr || message->peer != peer) return false;
  if (message == source_of(peer).filling_message)
    throw wire::violation("it withdrew half a message");
  drop(*message);
  return true;
}

std::vector<operation*> receiver::take_waiting(
    const std::function<bool(const operation&)>& chosen) {
  std::vector<operation*> all = posted_.take_if(chosen);
  std::ranges::copy(probes_.take_if(chosen), std::back_inserter(all));
  for (operation* receive : all) note_unposted(*receive);
  return all;
}

// Messages that wait.

held_message& receiver::hold_eager(source& from, const held_message& description, bytes payload) {
  held_message& message = store_.hold(description);
  message.append(payload);
  if (message.filled < message.size) from.filling_message = &message;
  return message;
}

/// Returns null if the offer has been refused.
held_message* receiver::hold_offer(const held_message& description, const memory::far_place& place,
                                   bool is_claimed) {
  if (!is_claimed && store_.offers() >= max_envelopes_ &&
      (!limits_itself(description.label.context) || out_.is_guest(description.peer))) {
    out_.send_control(description.peer,
                      wire::control_header(wire::kind::refused, description.number, 0),
                      urgency::relaxed);
    return nullptr;
  }
  held_message& message = store_.hold(description);
  message.place() = place;
  return &message;
}

void receiver::match_or_shelve(held_message& message) {
  operation* receive = take_receive(message.label);
  if (receive != nullptr && receive->kind == action::receive) return accept(*receive, message);
  shelve(message, receive);
}

void receiver::shelve(held_message& message, operation* claimant) {
  if (claimant != nullptr) return claim(*claimant, message);
  if (channel_of(message.label.context) == channel::accesses) [[unlikely]] {
    claimed_.push_back(message);
    return out_.pass_to_its_actor(message);
  }
  if (board_.revoked.voids(message.label)) [[unlikely]] {
    claimed_.push_back(message);
    return dismiss(message, wire::kind::voided);
  }
  unexpected_.add(message);
  message.queued_at = unexpected_gauge_.add(message.size, shelved_++);
  while (operation* probe = probes_.empty() ? nullptr : probes_.take(message.label)) {
    note_unposted(*probe);
    describe(*probe, message.label, message.size);
    out_.release(*probe);
  }
}

void receiver::claim(operation& claimant, held_message& message) {
  claimed_.push_back(message);
  claimant.claimed = &message;
  describe(claimant, message.label, message.size);
  out_.release(claimant);
}

void receiver::unshelve(held_message& message) {
  unexpected_.remove(message);
  unexpected_gauge_.remove(message.size, unexpected_);
}

void receiver::drop(held_message& message) {
  unshelve(message);
  store_.discard(message);
}

} // namespace herald::actors
