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

void check_fits(std::span<const std::byte> part, std::size_t room) {
  if (part.size() > room) [[unlikely]]
    throw wire::violation("it sent more than its envelope announced");
}

void append(held_message& message, std::span<const std::byte> part) {
  check_fits(part, message.size - message.filled);
  memory::copy_bytes(message.payload() + message.filled, part.data(), part.size());
  message.filled += part.size();
}

} // namespace

receiver::receiver(actor& owner, outlet& out, creditor& credit, fetcher& fetches,
                   std::size_t max_envelopes)
    : out_(out),
      credit_(credit),
      fetches_(fetches),
      max_envelopes_(max_envelopes),
      matched_on_arrival_(owner.add_counter("matched_on_arrival")),
      arrived_unexpected_(owner.add_counter("arrived_unexpected")),
      unexpected_bytes_(owner.add_counter("unexpected_bytes", memory::counter_kind::level)),
      unexpected_offers_(owner.add_counter("unexpected_offers", memory::counter_kind::level)) {}

receiver::~receiver() {
  while (held_message* message = unexpected_.oldest()) {
    unexpected_.remove(*message);
    claimed_.push_back(*message);
  }
  while (held_message* message = claimed_.pop_front()) pool_.give(message, message->block_bytes());
}

// When the receive comes.

void receiver::start(operation& receive) {
  if (unexpected_.empty() && receive.kind != action::receive_claimed)
    return wait_for_match(receive);
  start_beside_held(receive);
}

void receiver::start_beside_held(operation& receive) {
  if (receive.kind == action::receive_claimed) {
    claimed_.erase(*receive.claimed);
    return accept(receive, *receive.claimed);
  }
  held_message* message = unexpected_.find(receive.match);
  if (message == nullptr) return wait_for_match(receive);
  if (receive.kind == action::probe || receive.kind == action::try_probe) {
    describe(receive, message->label, message->size);
    return out_.release(receive);
  }
  unexpected_.remove(*message);
  if (receive.kind == action::receive) return accept(receive, *message);
  claim(receive, *message);
}

void receiver::wait_for_match(operation& receive) {
  if (receive.kind == action::try_probe || receive.kind == action::try_claim) {
    return out_.release(receive, outcome::nothing_waiting);
  }
  if (receive.match.wanted.source != any_source) {
    if (const peer_failure* failure = out_.failure_of(receive.peer)) [[unlikely]] {
      return out_.release(receive, *failure);
    }
  }
  receive.progress = stage::posted;
  table_for(receive).add(receive);
}

void receiver::accept(operation& receive, held_message& message) {
  bind(receive, message.peer, message.label, message.number, message.size);
  if (message.is_offer()) {
    fetches_.start(receive, message.address);
  } else if (const peer_failure* failure =
                 message.filled < message.size ? out_.failure_of(message.peer) : nullptr) {
    out_.release(receive, *failure);
  } else {
    source whole; // Its sender may be long gone.
    source& from = message.filled < message.size ? sources_.obtain(message.peer) : whole;
    from.filling_message = nullptr;
    accept_eager(from, receive, message.kind, {message.payload(), message.filled});
  }
  discard(message);
}

void receiver::cancel(operation& receive) {
  if (receive.progress == stage::posted) {
    receive.progress = stage::idle;
    table_for(receive).remove(receive);
    out_.release(receive, outcome::cancelled);
  }
}

// When the message comes.

void receiver::on_eager(peer_id peer, const wire::frame_header& header, bytes payload) {
  source& from = sources_.obtain(peer);
  if (from.filling_receive != nullptr || from.filling_message != nullptr) [[unlikely]] {
    return continue_eager(from, payload);
  }
  const envelope label = wire::envelope_of(header);
  const wire::kind kind = wire::kind_of(header);
  const std::size_t size = wire::size_of(header);
  check_fits(payload, size);
  const std::uint64_t number = from.next_number++;
  operation* receive = take_receive(label);
  if (receive != nullptr && receive->kind == action::receive) [[likely]] {
    bind(*receive, peer, label, number, size);
    accept_eager(from, *receive, kind, payload);
    credit_.release(eager_cost(size));
  } else {
    hold_eager(from, {label, peer, kind, number, size, 0, 0, {}}, payload, receive);
  }
  credit_.charge(peer, eager_cost(size));
}

void receiver::on_offer(peer_id peer, const envelope& label, std::uint64_t size,
                        std::uint64_t address) {
  const std::uint64_t number = sources_.obtain(peer).next_number++;
  operation* receive = take_receive(label);
  if (receive != nullptr && receive->kind == action::receive) {
    bind(*receive, peer, label, number, size);
    fetches_.start(*receive, address);
  } else if (receive == nullptr && unexpected_offers_.get() >= max_envelopes_ &&
             (!limits_itself(label.context) || out_.is_guest(peer))) {
    out_.send_control(peer, wire::control_header(wire::kind::refused, number, 0), urgency::relaxed);
  } else {
    shelve(hold({label, peer, wire::kind::offer, number, size, 0, address, {}}), receive);
  }
}

operation* receiver::take_receive(const envelope& label) {
  operation* receive = posted_.take(label);
  if (receive == nullptr) return nullptr;
  receive->progress = stage::idle;
  matched_on_arrival_.add();
  return receive;
}

/// `payload` is as much of the message as has come so far.
void receiver::accept_eager(source& from, operation& receive, wire::kind kind, bytes payload) {
  fill(receive, payload);
  if (kind == wire::kind::eager_sync) [[unlikely]] {
    out_.send_control(receive.peer, wire::control_header(wire::kind::fetched, receive.number, 0),
                      urgency::relaxed);
  }
  if (receive.moved >= receive.size) [[likely]]
    return out_.release(receive);
  from.filling_receive = &receive;
}

void receiver::continue_eager(source& from, bytes part) {
  if (held_message* message = from.filling_message) {
    append(*message, part);
    if (message->filled == message->size) from.filling_message = nullptr;
  } else {
    accept_eager(from, *std::exchange(from.filling_receive, nullptr), wire::kind::eager, part);
  }
}

void receiver::on_withdraw(peer_id peer, const envelope& label, std::uint64_t number) {
  held_message* message = unexpected_.find(label, number);
  if (message != nullptr) {
    if (message == sources_.obtain(peer).filling_message)
      throw wire::violation("it withdrew half a message");
    unexpected_.remove(*message);
    discard(*message);
  }
  out_.send_control(peer,
                    wire::control_header(wire::kind::withdrawn, number, message != nullptr ? 1 : 0),
                    urgency::relaxed);
}

/// Messages that came whole can still be received.
void receiver::on_peer_lost(peer_id peer, const peer_failure& failure) {
  if (source* from = sources_.find(peer)) {
    if (from->filling_receive != nullptr) out_.release(*from->filling_receive, failure);
    sources_.erase(peer);
  }
  const auto needs_peer = [&](const operation& receive) {
    return receive.match.wanted.source != any_source && receive.peer == peer;
  };
  for (operation* receive : take_waiting(needs_peer)) out_.release(*receive, failure);
}

std::vector<operation*> receiver::take_waiting(
    const std::function<bool(const operation&)>& chosen) {
  std::vector<operation*> all = posted_.take_if(chosen);
  std::ranges::copy(probes_.take_if(chosen), std::back_inserter(all));
  for (operation* receive : all) receive->progress = stage::idle;
  return all;
}

// What services need.

void receiver::announce(const envelope& label, std::string_view text) {
  held_message& message = hold({label, {}, wire::kind::eager, 0, text.size(), 0, 0, {}});
  append(message, std::as_bytes(std::span(text)));
  credit_.release(-eager_cost(text.size())); // Nobody has paid for what `discard` will free.
  if (operation* receive = take_receive(label)) return accept(*receive, message);
  shelve(message, nullptr);
}

bool receiver::retract(const envelope& label) {
  held_message* message = unexpected_.find({label, 0});
  if (message == nullptr) return false;
  unexpected_.remove(*message);
  discard(*message);
  return true;
}

void receiver::drop_if(const std::function<bool(const held_message&)>& chosen) {
  for (held_message* next = unexpected_.oldest(); next != nullptr;) {
    held_message& message = *std::exchange(next, chain<held_message>::after(*next));
    if (!chosen(message)) continue;
    unexpected_.remove(message);
    discard(message);
  }
}

void receiver::purge(std::uint64_t context) {
  const auto concerns = [&](const envelope& label) {
    return label.context - context < channel_count;
  };
  drop_if([&](const held_message& each) { return concerns(each.label); });
  for (operation* receive :
       take_waiting([&](const operation& each) { return concerns(each.match.wanted); }))
    out_.release(*receive, outcome::cancelled);
}

// Messages that wait.

held_message& receiver::hold(const held_message& description) {
  arrived_unexpected_.add();
  if (description.is_offer()) {
    unexpected_offers_.add();
  } else {
    unexpected_bytes_.add(static_cast<std::uint64_t>(eager_cost(description.size)));
  }
  return *new (pool_.take(description.block_bytes())) held_message(description);
}

void receiver::hold_eager(source& from, const held_message& description, bytes payload,
                          operation* claimant) {
  held_message& message = hold(description);
  append(message, payload);
  if (message.filled < message.size) from.filling_message = &message;
  shelve(message, claimant);
}

void receiver::shelve(held_message& message, operation* claimant) {
  if (claimant != nullptr) return claim(*claimant, message);
  unexpected_.add(message);
  while (operation* probe = probes_.empty() ? nullptr : probes_.take(message.label)) {
    probe->progress = stage::idle;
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

void receiver::discard(held_message& message) {
  if (message.is_offer()) {
    unexpected_offers_.subtract();
  } else {
    unexpected_bytes_.subtract(static_cast<std::uint64_t>(eager_cost(message.size)));
    credit_.release(eager_cost(message.size));
  }
  pool_.give(&message, message.block_bytes());
}

} // namespace herald::actors
