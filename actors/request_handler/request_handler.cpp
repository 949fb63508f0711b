#include "actors/request_handler/request_handler.hpp"

#include "actors/request_handler/surveyor.hpp"

namespace herald::actors {

request_handler::request_handler(board& notices, const directory& actors,
                                 const protocol_options& options, const job_facts& job,
                                 const alarm_clock& alarm)
    : request_handler(notices, actors, options, job, alarm,
                      budget(options.unexpected_budget_bytes, job.size)) {}

request_handler::request_handler(board& notices, const directory& actors,
                                 const protocol_options& options, const job_facts& job,
                                 const alarm_clock& alarm, const budget& funds)
    : actor(notices, "request_handler"),
      actors_(actors),
      job_size_(job.size),
      keeps_going_(options.keeps_going),
      notifier_(*this, alarm),
      ledger_(notices),
      outlet_(*this, actors, notifier_, notices.guests, ledger_),
      sender_(outlet_, ledger_, options, funds.initial_credit(), *notices.heap, job.self),
      creditor_(outlet_, funds),
      fetcher_(outlet_, sender_, options.path, job.self, job.crowded),
      lookout_(notices.guests, outlet_, sender_, options.keeps_going),
      receiver_(notices, outlet_, ledger_, creditor_, fetcher_, lookout_, options.max_envelopes),
      desk_(notices.guests, actors, outlet_, sender_, creditor_, receiver_),
      vigil_(outlet_, notifier_, notices.time, job.self, job.size),
      recorder_(*this, notices.revoked, actors, outlet_, sender_, receiver_, job.self, job.size,
                options.checkpoint_budget_bytes),
      violations_(add_counter(
          {"protocol_violations", "Times that a peer broke the protocol, and lost its link."})) {}

void handle_in_place(actor& handler, const start_operation& message) {
  static_cast<request_handler&>(handler).handle(message);
}

/// This much becomes part of its callers.
void request_handler::handle(const start_operation& message) {
  operation& target = *message.target;
  target.begin();
  if (!is_wary_ && !is_guest(target.peer)) [[likely]] {
    if (message.kind == action::send && sender_.try_plainly(target)) return;
    if (message.kind == action::receive && receiver_.try_plainly(target)) return;
  }
  start(target);
}

void request_handler::start(operation& target) {
  if (is_wary_ && forestall(target)) return;
  if (target.is_send()) {
    if (is_guest(target.peer) && !desk_.accepts(target))
      return outlet_.release(target, outlet_.long_gone());
    sender_.start(target);
  } else if (target.kind < action::get) {
    receiver_.start(target);
  } else if (target.kind < action::pause) {
    start_other(target);
  }
  note_unfinished();
}

/// Returns true if that has ended the operation.
bool request_handler::forestall(operation& target) {
  if (target.kind < action::receive_claimed && notices().revoked.voids(target.match.wanted)) {
    outlet_.release(target, outcome::revoked);
    return true;
  }
  if (target.is_send() && recorder_.is_marking()) recorder_.before_send(target);
  return false;
}

void request_handler::start_other(operation& target) {
  if (target.kind < action::flush) {
    start_access(target);
  } else if (target.kind == action::flush) {
    outlet_.flush(target);
  } else if (target.kind == action::drain) {
    drains_.push_back(&target);
    settle_drains();
  } else if (target.kind == action::muster) {
    vigil_.muster(target);
  } else if (target.kind == action::revoke) {
    revoke(target.match.wanted.context);
    outlet_.release(target);
  } else {
    recorder_.start(target);
    review_wave();
  }
}

void request_handler::start_access(operation& target) {
  if (const peer_failure* failure = outlet_.failure_of(target.peer))
    return outlet_.release(target, *failure);
  outlet_.copy(target, target.kind == action::get ? copy_kind::get : copy_kind::put,
               target.data.size, *target.far);
}

void request_handler::settle_drains() {
  std::erase_if(drains_, [&](operation* drain) {
    if (sender_.has_unmatched(drain->match.wanted.context, drain->match.ignore)) return false;
    outlet_.flush(*drain);
    return true;
  });
}

void request_handler::handle(const cancel_operation& message) {
  if (message.target->done && !message.even_if_done) return notifier::end_errand(*message.target);
  cancel(*message.target);
}

/// Ends one of the operation's errands, now or when the receiver has answered.
void request_handler::cancel(operation& target) {
  if (target.is_send()) {
    recorder_.before_cancelling_send();
    sender_.cancel(target);
  } else {
    if (target.kind == action::pause) {
      outlet_.release(target, target.expired ? outcome::success : outcome::cancelled);
    } else {
      receiver_.cancel(target);
    }
    notifier::end_errand(target);
  }
  note_unfinished();
}

void request_handler::handle(const set_deadline& message) {
  if (!message.target->done) notifier_.set_deadline(*message.target, message.when);
  notifier::end_errand(*message.target);
}

void request_handler::handle(const alarm_rang& /*message*/) {
  while (operation* late = notifier_.take_overdue()) {
    if (vigil_.on_alarm(*late)) continue;
    late->expired = true;
    ++late->errands;
    cancel(*late);
  }
}

void request_handler::handle(const frame_arrived& message) {
  try {
    if (is_guest(message.from) || outlet_.has_hung_up()) [[unlikely]]
      return screen(message);
    dispatch(message.from, *message.header, message.payload);
  } catch (const wire::violation& offence) {
    expel(message.from, offence.what());
  }
}

void request_handler::handle(const burst_arrived& message) {
  count_lent(message.frames.size());
  const bool is_routine =
      !is_guest(message.from) && !outlet_.has_hung_up() && !recorder_.is_listening();
  const std::size_t taken = is_routine ? receiver_.take_in_order(message.from, message.frames) : 0;
  for (const transport::frame_view& each : message.frames.subspan(taken))
    handle(frame_arrived{message.from, each.header, {each.payload, each.bytes}});
}

void request_handler::screen(const frame_arrived& message) {
  const peer_id from = message.from;
  if ((is_guest(from) && !desk_.welcome(from)) || !outlet_.listens_to(from)) return;
  dispatch(from, is_guest(from) ? desk_.inspect(from, *message.header) : *message.header,
           message.payload);
}

void request_handler::expel(peer_id peer, const char* offence) {
  violations_.add();
  outlet_.hang_up_on({outcome::peer_failed, peer, offence});
}

void request_handler::handle(const find_destination& message) {
  if (!outlet_.listens_to(message.from)) return;
  const wire::kind kind = wire::kind_of(*message.header);
  const operation* receive = kind == wire::kind::data         ? fetcher_.filling(message.from)
                             : kind <= wire::kind::eager_sync ? receiver_.filling(message.from)
                                                              : nullptr;
  if (receive == nullptr || !receive->data.contiguous() ||
      receive->moved >= receive->bytes_received())
    return;
  *message.found = {receive->data.base + receive->moved,
                    receive->bytes_received() - receive->moved};
}

void request_handler::dispatch(peer_id from, const wire::frame_header& header,
                               std::span<const std::byte> payload) {
  const wire::kind kind = wire::kind_of(header);
  if (kind == wire::kind::eager && !recorder_.is_listening()) [[likely]]
    return receiver_.on_eager(from, header, payload);
  if (kind <= wire::kind::eager_sync) return take_message(from, header, payload);
  if (kind != wire::kind::data) ledger_.count_control_received(from);
  switch (kind) {
    case wire::kind::offer: take_message(from, header, payload); break;
    case wire::kind::data: fetcher_.on_data(from, payload); break;
    case wire::kind::withdraw:
      answer_withdrawal(from, wire::envelope_of(header), wire::fields_in<std::uint64_t>(payload));
      break;
    case wire::kind::need_credit:
      creditor_.on_request(from, static_cast<std::int64_t>(wire::value_of(header)));
      break;
    case wire::kind::written:
      fetcher_.on_written(from, wire::number_of(header), wire::value_of(header) != 0);
      break;
    case wire::kind::clear:
    case wire::kind::push:
    case wire::kind::fetched:
    case wire::kind::refused:
    case wire::kind::voided:
    case wire::kind::withdrawn:
    case wire::kind::credit:
      sender_.on_answer(from, header, payload);
      if (!drains_.empty()) settle_drains();
      break;
    case wire::kind::greeting:
    case wire::kind::obituary: keep_vigil(from, header); break;
    case wire::kind::revocation:
      if (is_guest(from)) throw wire::violation("it posed as a rank");
      revoke(wire::number_of(header));
      break;
    default: throw wire::violation("it sent a frame of an unknown kind");
  }
  note_unfinished();
}

void request_handler::take_message(peer_id from, const wire::frame_header& header,
                                   std::span<const std::byte> payload) {
  const bool is_offer = wire::kind_of(header) == wire::kind::offer;
  const bool continues = receiver_.is_mid_message(from);
  if (is_offer && continues) throw wire::violation("it broke off a message");
  if (!continues && recorder_.intercepts(from, wire::envelope_of(header))) {
    if (held_message* message = receiver_.detain(from, header, payload))
      recorder_.on_message(*message);
    review_wave();
  } else if (is_offer) {
    receiver_.on_offer(from, wire::envelope_of(header), wire::fields_in<wire::terms>(payload));
  } else {
    receiver_.on_eager(from, header, payload);
  }
}

void request_handler::answer_withdrawal(peer_id from, const envelope& label, std::uint64_t number) {
  const bool is_gone = recorder_.withdraw(from, number) || receiver_.withdraw(from, label, number);
  outlet_.send_control(from, wire::control_header(wire::kind::withdrawn, number, is_gone ? 1 : 0),
                       transport::urgency::relaxed);
}

void request_handler::handle(const frame_returned& message) {
  if (message.frame->way == lane::copy) {
    end_copy(*message.frame);
  } else {
    outlet_.recycle(*message.frame);
  }
  desk_.retire_departed();
}

void request_handler::end_copy(outgoing& frame) {
  if (frame.purpose == copy_kind::pull) {
    fetcher_.on_pulled(frame);
  } else if (frame.purpose == copy_kind::push) {
    sender_.on_pushed(frame);
  } else {
    if (std::exchange(frame.failed, false)) frame.owner->result = outcome::rejected;
    outlet_.recycle(frame);
  }
  note_unfinished();
}

void request_handler::handle(const take_survey& message) {
  complete_survey(*message.draft, sender_, receiver_);
  message.draft->result.activity = messages_handled();
  message.draft->result.pulls = outlet_.copies_out();
}

/// A letter can overtake mail. So a service closes a round later, when the receives that were
/// started before are there to be cancelled.
void request_handler::resume() {
  for (const auto& side : std::exchange(due_to_close_, std::exchange(closing_, {})))
    desk_.close(*side);
  if (!due_to_close_.empty()) schedule();
}

void request_handler::receive(const route_found& letter) {
  // Parked frames keep a guest from being retired, so none are dropped here.
  if (is_guest(letter.peer) && letter.transport != route_found::none && !desk_.welcome(letter.peer))
    return;
  outlet_.set_route(letter);
  desk_.retire_departed();
}

} // namespace herald::actors
