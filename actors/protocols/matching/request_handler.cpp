#include "actors/protocols/matching/request_handler.hpp"

#include "actors/protocols/matching/snapshot_part.hpp"

namespace herald::actors {

request_handler::request_handler(const protocol_setup& setup, const protocol_options& options,
                                 const communicator_table& communicators)
    : protocol(setup),
      self_(setup.bulk.self),
      sender_({channel_, credit_, bulk_, completions_, {setup.shared.events, id_}},
              options.eager_limit_bytes),
      receiver_({channel_, credit_, bulk_, completions_, {setup.shared.events, id_}}, setup.shared,
                extensions_, options.max_envelopes, communicators) {
  bulk_.on_broken_stream = [this](operation& receive) { on_broken_stream(receive); };
}

request_handlers::ports request_handler::ports() {
  return {port<start_operation>(this), port<try_message>(this), operation_ports::of(this),
          port<forget_context>(this)};
}

// Operations. The first two handlers become part of their callers.

void handle_in_place(actor& handler, const try_message& message) {
  static_cast<request_handler&>(handler).handle(message);
}

void handle_in_place(actor& handler, const start_operation& message) {
  static_cast<request_handler&>(handler).handle(message);
}

void request_handler::handle(const try_message& message) {
  *message.sent =
      extensions_.watching_starts == 0 &&
      (message.to == self_ ? try_to_self(message.label, *message.data, nullptr)
                           : sender_.try_at_once(message.to, message.label, *message.data));
}

void request_handler::handle(const start_operation& message) {
  operation& target = *message.target;
  target.begin();
  if (extensions_.watching_starts == 0) [[likely]] {
    if (message.kind == action::send && target.peer == self_) [[unlikely]] {
      if (try_to_self(target.match.wanted, target.data, &target)) return;
    }
    if (message.kind == action::send && sender_.try_eagerly(target)) return;
    if (message.kind == action::receive && receiver_.try_posting(target)) return;
  }
  start(target);
}

/// A message to oneself needs no transport, unless it would overtake an earlier one there.
bool request_handler::try_to_self(const envelope& label, const memory::buffer& data,
                                  operation* send) {
  link* const own = plain_link(self_);
  if (own == nullptr || own->sent != own->received || !own->waiting.empty() ||
      shared().events.is_open())
    return false;
  if (!receiver_.take_from_self(*own, label, data)) {
    if (!data.contiguous() || !sender_.try_paying_for_eager(*own, data.size)) return false;
    receiver_.on_eager(*own, wire::envelope_header(wire::type::eager, label, data.size),
                       {data.base, data.size}, wire::type::eager, data.size);
  }
  const std::uint64_t number = own->sent++;
  channel_.traffic().count_sent(own->traffic, traffic_counters::style::eager, data.size);
  traffic_counters::count_received(own->traffic, traffic_counters::style::eager, data.size);
  if (send == nullptr) return true;
  send->progress = operation::stage::sent; // It may yet be cancelled.
  send->number = number;
  completions_.release(*send);
  return true;
}

void request_handler::start(operation& target) {
  const bool is_watched = extensions_.watching_starts != 0 || peers_.is_client(target.peer);
  if (is_watched && is_ended_by_extension(target)) return note_unfinished();
  if (target.is_send()) {
    sender_.start(target);
  } else if (target.kind <= action::receive_claimed) {
    receiver_.start(target);
  } else if (target.kind == action::drain) {
    drains_.push_back(&target);
  }
  note_unfinished();
}

bool request_handler::is_ended_by_extension(operation& target) {
  return target.kind < action::receive_claimed &&
         std::ranges::any_of(extensions_, [&](auto& each) { return each->before_start(target); });
}

bool request_handler::review() {
  if (!drains_.empty()) [[unlikely]]
    settle_drains();
  return sender_.is_withdrawing();
}

void request_handler::settle_drains() {
  std::erase_if(drains_, [&](operation* drain) {
    if (sender_.has_unmatched(drain->match.wanted.context, drain->match.ignore)) return false;
    channel_.flush(*drain);
    return true;
  });
}

void request_handler::handle(const cancel_operation& message) {
  if (message.target->done && !message.even_if_done) return notifier::end_command(*message.target);
  cancel(*message.target);
}

/// Ends one of the operation's commands, now or when the receiver has answered.
void request_handler::cancel(operation& target) {
  if (target.is_send()) {
    for (const auto& each : extensions_) each->before_cancelling_send();
    target.expired ? sender_.expire(target, shared().time.now()) : sender_.cancel(target);
  } else {
    if (target.kind == action::pause) {
      completions_.release(target, target.expired ? outcome::success : outcome::cancelled);
    } else {
      receiver_.cancel(target);
    }
    notifier::end_command(target);
  }
  note_unfinished();
}

void request_handler::handle(const set_deadline& message) {
  if (!message.target->done) completions_.set_deadline(*message.target, message.when);
  notifier::end_command(*message.target);
}

void request_handler::on_alarm() {
  while (operation* late = completions_.take_overdue(shared().time.now())) {
    late->expired = true;
    ++late->commands;
    cancel(*late);
  }
}

// Frames.

/// Null unless nothing need see the peer's whole eager messages but the receiver.
link* request_handler::plain_link(peer_id from) const {
  link* const known = channel_.find(from);
  return known != nullptr && (known->detours | extensions_.watching_arrivals) == 0 ? known
                                                                                   : nullptr;
}

void request_handler::handle(const frame_arrived& message) {
  const std::size_t size = message.payload.size();
  link* const from = plain_link(message.from);
  if (from == nullptr || !wire::is_whole_message(*message.header, id_, size)) [[unlikely]]
    return protocol::handle(frame_arrived(message));
  traffic_counters::count_received(from->traffic, traffic_counters::style::eager, size);
  receiver_.on_eager(*from, *message.header, message.payload, wire::type::eager, size);
}

void request_handler::handle(const burst_arrived& message) {
  count_lent(message.frames.size());
  link* const from = plain_link(message.from);
  const std::size_t taken =
      from != nullptr ? receiver_.take_in_order(*from, id_, message.frames) : 0;
  for (const transport::frame_view& each : message.frames.subspan(taken))
    handle(frame_arrived{message.from, each.header, {each.payload, each.bytes}});
}

void request_handler::on_frame(link& from, const frame::header& header, frame::bytes payload) {
  const auto type = frame::type_of<wire::type>(header);
  if (type <= wire::type::request_to_send) {
    on_message(from, header, payload);
  } else if (type == wire::type::withdraw) {
    on_withdrawal(from, wire::envelope_of(header), frame::fields_in<std::uint64_t>(payload));
  } else if (type == wire::type::withdrawn) {
    sender_.on_withdrawn(from, frame::number_of(header), frame::value_of(header) != 0);
  } else if (std::ranges::none_of(
                 extensions_, [&](auto& each) { return each->on_frame(from, header, payload); })) {
    frame::reject();
  }
}

void request_handler::on_message(link& from, const frame::header& header, frame::bytes payload) {
  for (const auto& each : extensions_) {
    if (!each->intercepts(from.peer, wire::envelope_of(header))) continue;
    if (held_message* message = receiver_.intercept(from, header, payload))
      each->on_intercepted(*message);
    return;
  }
  const auto type = frame::type_of<wire::type>(header);
  if (type == wire::type::request_to_send)
    return receiver_.on_request_to_send(from, header, payload);
  receiver_.on_eager(from, header, payload, type, frame::size_of(header));
}

void request_handler::on_withdrawal(link& from, const envelope& label, std::uint64_t number) {
  const bool is_gone =
      std::ranges::any_of(extensions_,
                          [&](auto& each) { return each->withdraw(from.peer, number); }) ||
      receiver_.withdraw(from, label, number);
  channel_.send_control(from, frame::make(wire::type::withdrawn, number, is_gone ? 1 : 0),
                        transport::urgency::relaxed);
}

/// The message's sender has given it up, so the receive waits for another. It can no longer keep
/// its place among the posted ones.
void request_handler::on_broken_stream(operation& receive) {
  if (receive.kind != action::receive || receive.reply_to != nullptr ||
      receive.progress == operation::stage::withdrawing)
    return completions_.release(receive, outcome::cancelled);
  if (receive.fits_message) delete[] std::exchange(receive.data, {}).base;
  receive.result = outcome::success;
  start(receive);
}

bool request_handler::screen(link& client, frame::header& header, frame::bytes payload) {
  return std::ranges::all_of(extensions_,
                             [&](auto& each) { return each->screen(client, header, payload); });
}

// Other news.

void request_handler::on_peer_lost(const peer_lost& news, link* with) {
  if (with != nullptr) {
    sender_.on_peer_lost(*with);
    receiver_.end_message(*with);
  }
  for (const auto& each : extensions_) each->on_peer_lost(news);
  const auto needs_peer = [&](const operation& receive) {
    return receive.match.wanted.source != any_source && receive.peer == news.peer;
  };
  for (operation* receive : receiver_.take_waiting(needs_peer))
    completions_.release(*receive, *news.failure);
}

void request_handler::receive(const client_connected& message) {
  for (const auto& each : extensions_) each->on_connected(message);
}

void request_handler::receive(const failures_changed& message) {
  for (const auto& each : extensions_) each->on_failures_changed(message);
  note_unfinished();
}

void request_handler::resume() {
  credit_.resume();
  for (const auto& each : extensions_) each->resume();
}

void request_handler::handle(const take_wait_snapshot& message) {
  add_to_snapshot(*message.draft, id_, sender_, receiver_);
  message.draft->result.activity += messages_handled();
  message.draft->result.pulls += channel_.copies_out();
}

} // namespace herald::actors
