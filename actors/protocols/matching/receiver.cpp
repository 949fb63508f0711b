#include "actors/protocols/matching/receiver.hpp"

#include <new>

namespace herald::actors {
namespace {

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

receiver::receiver(const matching_parts& parts, kernel& shared, const extension_list& extensions,
                   std::size_t max_envelopes, const communicator_table& communicators)
    : matching_parts(parts),
      extensions_(extensions),
      max_envelopes_(max_envelopes),
      store_(shared.counters, frames, credit),
      posted_gauge_(shared.counters, shared.time, posted_metrics),
      unexpected_gauge_(shared.counters, shared.time, unexpected_metrics),
      communicators_(communicators) {}

receiver::~receiver() {
  while (held_message* message = unexpected_.oldest()) {
    unexpected_.remove(*message);
    claimed_.push_back(*message);
  }
  while (held_message* message = claimed_.pop_front()) store_.free(*message);
}

// When the receive comes.

bool receiver::try_posting(operation& receive) {
  if (!unexpected_.empty() || frames.may_have_lost(receive.peer) || may_meet_obstacle(receive))
      [[unlikely]]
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
    return completions.release(receive);
  }
  unqueue(*message);
  if (receive.kind == action::receive) return accept(receive, *message);
  claim(receive, *message);
}

void receiver::wait_for_match(operation& receive) {
  if (const peer_failure* failure = may_meet_obstacle(receive) ? obstacle_to(receive) : nullptr)
    return completions.release(receive, *failure);
  if (receive.kind == action::try_probe || receive.kind == action::try_claim)
    return completions.release(receive, outcome::nothing_waiting);
  const bool is_directed = receive.match.wanted.source != any_source;
  if (const peer_failure* failure = is_directed ? frames.failure_of(receive.peer) : nullptr)
    return completions.release(receive, *failure);
  if (receive.kind != action::probe) return post(receive);
  receive.progress = operation::stage::posted;
  probes_.add(receive);
}

bool receiver::may_meet_obstacle(const operation& receive) const {
  return receive.match.wanted.context >= across_jobs ||
         (receive.scope == failure_scope::wildcard && frames.knows_of_failed_ranks());
}

const peer_failure* receiver::obstacle_to(const operation& receive) const {
  for (const auto& each : extensions_) {
    if (const peer_failure* failure = each->obstacle_to(receive)) return failure;
  }
  return nullptr;
}

void receiver::post(operation& receive) {
  receive.progress = operation::stage::posted;
  posted_.add(receive);
  receive.queued_at = posted_gauge_.add(receive.data.size, receive.number);
}

void receiver::accept(operation& receive, held_message& message) {
  bind(receive, message.peer, message.label, message.number, message.size);
  if (message.is_whole && message.kind == wire::type::eager) [[likely]] {
    receive.data.write(0, message.payload(), receive.bytes_received());
    completions.release(receive);
  } else if (link& from = frames.to(message.peer); message.is_rendezvous()) {
    bulk.fetch(from, receive, message.place());
  } else if (message.is_whole || from.failure == nullptr) {
    const std::size_t bytes = message.is_whole ? message.size : from.rest.received;
    fill(from, receive, message.kind, {message.payload(), bytes});
  } else {
    completions.release(receive, *from.failure);
  }
  store_.discard(message);
}

void receiver::cancel(operation& receive) {
  if (receive.progress == operation::stage::posted) {
    queue_for(receive).remove(receive);
    note_unposted(receive);
    completions.release(receive, outcome::cancelled);
  } else if (!receive.done) {
    receive.progress = operation::stage::withdrawing; // In case its sender gives up too.
  }
}

// When the message comes.

/// Returns the message's number.
std::uint64_t receiver::note_arrival(link& from, const envelope& label, std::uint64_t size,
                                     bool expected) {
  log.note(expected ? event::kind::arrived_expected : event::kind::arrived_unexpected, from.peer,
           label, size, from.received);
  return from.received++;
}

void receiver::on_eager(link& from, const frame::header& header, frame::bytes payload,
                        wire::type kind, std::size_t size) {
  const envelope label = wire::envelope_of(header);
  operation* receive = take_receive(label);
  const std::uint64_t number = note_arrival(from, label, size, receive != nullptr);
  if (receive != nullptr && receive->kind == action::receive) [[likely]] {
    bind(*receive, from.peer, label, number, size);
    fill(from, *receive, kind, payload);
    credit.release(eager_cost(size));
  } else {
    queue(hold_eager(from, {label, from.peer, kind, false, number, size}, payload), receive);
  }
  credit.charge(from, eager_cost(size));
}

std::size_t receiver::take_in_order(link& from, protocol_id id,
                                    std::span<const transport::frame_view> burst) {
  if (log.is_open()) return 0;
  operation* const first = posted_.first_in_line();
  operation* next = first;
  std::size_t count = 0;
  std::uint64_t message_bytes = 0;
  std::uint64_t buffer_bytes = 0;
  for (; count < burst.size() && next != nullptr; ++count, next = chain<operation>::after(*next)) {
    const auto& [header, payload, size] = burst[count];
    const envelope label = wire::envelope_of(*header);
    if (size > transport::whole_payload_bytes || !wire::is_whole_message(*header, id, size) ||
        next->kind != action::receive || !next->match.accepts(label) || size > next->data.size)
      break;
    bind(*next, from.peer, label, from.received + count, size);
    next->progress = operation::stage::idle;
    next->data.write(0, payload, size);
    message_bytes += size;
    buffer_bytes += next->data.size;
  }
  if (count == 0) return 0;

  from.received += count;
  posted_.remove_before(next);
  posted_gauge_.remove(buffer_bytes, posted_, count);
  traffic_counters::count_received(from.traffic, traffic_counters::style::eager, message_bytes,
                                   count);
  // Last, since an owner may then reuse its receive, or look at the counters.
  for (operation* done = first; done != next;)
    completions.release(*std::exchange(done, chain<operation>::after(*done)));
  const auto cost = static_cast<std::int64_t>(count) * eager_cost(transport::whole_payload_bytes);
  credit.release(cost);
  credit.charge(from, cost);
  return count;
}

bool receiver::take_from_self(link& own, const envelope& label, const memory::buffer& data) {
  constexpr std::size_t most_bytes = 1 << 20; // More would keep the turn for too long.
  const operation* const oldest = posted_.first_in_line();
  if (oldest == nullptr || oldest->kind != action::receive || !oldest->match.accepts(label) ||
      data.size > std::min(oldest->data.size, most_bytes))
    return false;
  operation& receive = *take_receive(label);
  bind(receive, own.peer, label, own.received++, data.size);
  memory::copy(receive.data, 0, data, 0, data.size);
  completions.release(receive);
  return true;
}

void receiver::on_request_to_send(link& from, const frame::header& header, frame::bytes payload) {
  const auto [size, place] = bulk_transfer::read_request(from, payload);
  const envelope label = wire::envelope_of(header);
  operation* receive = take_receive(label);
  const std::uint64_t number = note_arrival(from, label, size, receive != nullptr);
  if (receive != nullptr && receive->kind == action::receive) {
    bind(*receive, from.peer, label, number, size);
    bulk.fetch(from, *receive, place);
  } else if (held_message* message = hold_rendezvous(
                 from, {label, from.peer, wire::type::request_to_send, true, number, size}, place,
                 receive != nullptr)) {
    queue(*message, receive);
  }
}

operation* receiver::take_receive(const envelope& label) {
  operation* receive = posted_.take(label);
  if (receive != nullptr) note_unposted(*receive);
  return receive;
}

void receiver::note_unposted(operation& receive) {
  receive.progress = operation::stage::idle;
  if (receive.kind != action::probe) posted_gauge_.remove(receive.data.size, posted_);
}

/// `payload` is as much of an eager message as has come so far.
void receiver::fill(link& from, operation& receive, wire::type kind, frame::bytes payload) {
  if (kind == wire::type::eager_sync) [[unlikely]]
    bulk.finish(from, receive.number);
  if (!channel::receive(from, receive.data, receive.size, payload)) [[unlikely]]
    return await_rest(from, {.receive = &receive});
  completions.release(receive);
}

void receiver::await_rest(const link& from, const partial_message& into) {
  partial_.obtain(from.peer) = into;
}

/// Messages that came whole from a lost peer can still be received.
void receiver::end_message(const link& from) {
  partial_message* const found = partial_.find(from.peer);
  if (found == nullptr) return;
  const auto [receive, message] = std::exchange(*found, {});
  if (from.failure != nullptr) {
    if (receive != nullptr) completions.release(*receive, *from.failure);
    return partial_.erase(from.peer);
  }
  if (receive != nullptr) completions.release(*receive);
  if (message != nullptr) message->is_whole = true;
}

bool receiver::withdraw(const link& from, const envelope& label, std::uint64_t number) {
  held_message* message = unexpected_.find(label, number);
  if (message == nullptr || message->peer != from.peer)
    return std::erase(dropped_, std::pair(from.peer, number)) != 0;
  unqueue(*message);
  store_.discard(*message);
  return true;
}

// Messages that wait.

/// A receive may take the message over at any moment, so the transport must not read into it.
held_message& receiver::hold_eager(link& from, const held_message& description,
                                   frame::bytes payload) {
  held_message& message = store_.hold(description);
  message.is_whole =
      channel::receive(from, {message.payload(), message.size}, message.size, payload, false);
  if (!message.is_whole) await_rest(from, {.message = &message});
  return message;
}

/// Returns null if the message has been refused.
held_message* receiver::hold_rendezvous(link& from, const held_message& description,
                                        const memory::remote_address& place, bool is_claimed) {
  const bool is_full =
      store_.envelopes() >= max_envelopes_ && !limits_itself(description.label.context);
  if (!is_claimed && (is_full || !budget::may_send_unpaid(from.debt))) {
    bulk.finish(from, description.number, outcome::too_many_envelopes);
    return nullptr;
  }
  held_message& message = store_.hold(description);
  message.place() = place;
  return &message;
}

void receiver::match_or_queue(held_message& message) {
  operation* receive = take_receive(message.label);
  if (receive != nullptr && receive->kind == action::receive) return accept(*receive, message);
  queue(message, receive);
}

void receiver::queue(held_message& message, operation* claimant) {
  if (claimant != nullptr) return claim(*claimant, message);
  if (is_leftover(message)) [[unlikely]]
    return drop(message);
  unexpected_.add(message);
  message.queued_at = unexpected_gauge_.add(message.size, queued_++);
  while (operation* probe = probes_.empty() ? nullptr : probes_.take(message.label)) {
    note_unposted(*probe);
    describe(*probe, message.label, message.size);
    completions.release(*probe);
  }
}

void receiver::forget(std::uint64_t context) {
  present_context_ = world_context;
  for (std::uint64_t way = 0; way < subcontext_count; ++way) {
    for (held_message* each : unexpected_.all_on(context + way)) {
      if (each->kind != wire::type::eager) continue;
      unqueue(*each);
      drop(*each);
    }
  }
}

bool receiver::is_leftover(const held_message& message) {
  const std::uint64_t context = sibling_of(message.label.context, subcontext::messages);
  if (context == present_context_ || context == world_context) [[likely]]
    return false;
  if (communicators_.has_gone(context)) return message.kind == wire::type::eager;
  present_context_ = context;
  return false;
}

void receiver::drop(held_message& message) {
  constexpr std::size_t max_dropped = 4096;
  if (dropped_.size() == max_dropped) dropped_.pop_front();
  dropped_.emplace_back(message.peer, message.number);
  claimed_.push_back(message);
  dismiss(message, std::nullopt);
}

void receiver::claim(operation& claimant, held_message& message) {
  claimed_.push_back(message);
  claimant.claimed = &message;
  describe(claimant, message.label, message.size);
  completions.release(claimant);
}

void receiver::unqueue(held_message& message) {
  unexpected_.remove(message);
  unexpected_gauge_.remove(message.size, unexpected_);
}

} // namespace herald::actors
