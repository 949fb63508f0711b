#include "actors/protocols/rpc/rpc_actor.hpp"

#include "actors/operations/receipt.hpp"

namespace herald::actors::rpc {
namespace {

call& call_of(const operation& work) {
  return *static_cast<call*>(work.reply_context);
}

server& server_of(const operation& work) {
  return *static_cast<server*>(work.reply_context);
}

template <class Calls>
auto* find_in(const Calls& calls, std::uint64_t id) {
  const auto found = calls.find(id);
  return found != calls.end() ? found->second.get() : nullptr;
}

} // namespace

rpc_actor::rpc_actor(const protocol_setup& setup, const surroundings& around)
    : protocol(setup),
      checkpoints_(around.checkpoints),
      max_frames_unread_(100'000 + around.protocol.client_budget_bytes / wire::cost_of(0)),
      known_(channel_, peers_),
      servers_(setup.shared.counters, around.protocol.client_budget_bytes,
               around.limits.service_budget_bytes),
      messages_({channel_, credit_, bulk_, transfer_done_, around.protocol.eager_limit_bytes,
                 around.protocol.client_budget_bytes, around.limits.service_budget_bytes}),
      items_(messages_, completions_, servers_,
             [this](incoming_call& flushed) { callee_.on_flushed(flushed); }),
      caller_({messages_, items_, known_, completions_, setup.shared.time, cut_,
               peers_.not_connected(), around.open, around.limits.max_calls}),
      callee_({messages_, items_, servers_, known_, caller_, completions_, *this, setup.shared.time,
               around.communicators, cut_}),
      stalls_({*this, setup.shared, net_, known_, messages_, servers_, callee_,
               around.limits.stall_timeout}) {}

ports rpc_actor::ports() {
  return {port<start_work>(this), port<finish_call>(this), port<add_handler>(this),
          port<close_calls>(this), operation_ports::of(this)};
}

bool rpc_actor::review() {
  callee_.settle();
  return false;
}

// Operations.

/// An operation's reference to its call may go as soon as it has ended, so these take their own.
void rpc_actor::handle(const start_work& message) {
  operation& work = *message.target;
  work.begin();
  if (work.kind == action::call) {
    const call_ptr<outgoing_call> kept(&static_cast<outgoing_call&>(call_of(work)));
    caller_.start(work, *kept);
  } else if (work.kind == action::accept_call) {
    callee_.accept(server_of(work), work);
  } else {
    start_rare(work, message.data);
  }
  note_unfinished();
}

void rpc_actor::start_rare(operation& work, owned_data* data) {
  if (work.kind == action::drain_calls) return callee_.drain(server_of(work), work);
  if (work.kind == action::remove_server) {
    stalls_.note_change();
    return callee_.remove(server_of(work), work);
  }
  if (work.kind == action::close_dialer) {
    caller_.close(*static_cast<dialer*>(work.reply_context));
    return conclude(completions_, work, {});
  }
  const call_ptr<call> kept(&call_of(work));
  if (kept->is_incoming) stalls_.note_change();
  switch (work.kind) {
    case action::read_item: return items_.read(*kept, work);
    case action::write_item: items_.write(*kept, work, std::move(*data)); return;
    case action::await_cancellation: return callee_.watch(static_cast<incoming_call&>(*kept), work);
    case action::close_stream: items_.close_writing(*kept); break;
    default: items_.discard(*kept);
  }
  conclude(completions_, work, {});
}

void rpc_actor::handle(const finish_call& message) {
  callee_.finish(*message.target);
  stalls_.note_change();
  note_unfinished();
}

void rpc_actor::handle(const add_handler& message) {
  if (message.handler == nullptr) return servers_.add(*message.owner);
  servers_.add_handler(*message.owner, *message.handler);
}

void rpc_actor::handle(const close_calls& message) {
  const std::shared_ptr<transport::service> side = *message.side;
  for (const std::shared_ptr<peer>& each : known_.all()) {
    if (each->service != side) continue;
    caller_.on_closing(*each);
    callee_.on_closing(*each);
  }
  callee_.forget(side->context);
  note_unfinished();
  receipt::complete(*message.receipt);
}

void rpc_actor::handle(const cancel_operation& message) {
  if (!message.target->done) cancel(*message.target);
  notifier::end_command(*message.target);
  note_unfinished();
}

void rpc_actor::cancel(operation& work) {
  if (work.kind >= action::accept_call) return callee_.cancel(server_of(work), work);
  const call_ptr<call> kept(&call_of(work));
  if (work.kind == action::call) {
    caller_.give_up(static_cast<outgoing_call&>(*kept),
                    work.expired ? status::timed_out : status::cancelled);
  } else if (work.kind == action::await_cancellation) {
    static_cast<incoming_call&>(*kept).watchers.erase(work);
    completions_.release(work, outcome::cancelled);
  } else {
    items_.cancel(*kept, work);
  }
}

void rpc_actor::handle(const set_deadline& message) {
  operation& work = *message.target;
  if (!work.done) {
    completions_.set_deadline(work, message.when);
    if (work.kind == action::call)
      caller_.set_deadline(static_cast<outgoing_call&>(call_of(work)), message.when);
  }
  notifier::end_command(work);
}

void rpc_actor::on_alarm() {
  const time_point now = shared().time.now();
  while (operation* late = completions_.take_overdue(now)) {
    late->expired = true;
    cancel(*late);
  }
  callee_.expire_calls(now);
  note_unfinished();
  stalls_.on_alarm(now);
}

void rpc_actor::handle(const operation_done& message) {
  messages_.on_done(*message.target);
  if (servers_.has_any()) stalls_.note_change();
  note_unfinished();
}

void rpc_actor::handle(const forget_context& message) {
  callee_.forget(message.context);
  note_unfinished();
}

// Frames.

bool rpc_actor::screen(link& client, frame::header& /*header*/, frame::bytes /*payload*/) {
  if (client.frames_out > max_frames_unread_)
    throw frame::violation("it asks for answers and does not read them");
  return true;
}

void rpc_actor::on_frame(link& from, const frame::header& header, frame::bytes payload) {
  peer* const sender = known_.obtain(from.peer);
  if (sender == nullptr) throw frame::violation("it is not connected");
  if (!frame::is_message(header)) return on_control_frame(*sender, header);
  if (transfers::receive(*sender, header, payload)) on_message(*sender);
}

void rpc_actor::on_message(peer& from) {
  const wire::label label = wire::label::of(from.partial_header);
  switch (label.what) {
    case wire::kind::request: stalls_.note_change(); return callee_.on_request(from, label);
    case wire::kind::reply: return caller_.on_reply(from, label);
    case wire::kind::callers_item:
      return items_.on_item(from, find_in(from.incoming, label.id), label);
    case wire::kind::callees_item:
      return items_.on_item(from, find_in(from.outgoing, label.id), label);
  }
}

/// Any of them may be about a call that has just ended here.
void rpc_actor::on_control_frame(peer& from, const frame::header& header) {
  const std::uint64_t id = frame::number_of(header);
  const std::uint64_t value = frame::value_of(header);
  const call_ptr<incoming_call> served(find_in(from.incoming, id));
  switch (frame::type_of<wire::type>(header)) {
    case wire::type::cancel:
      if (served) callee_.abort(*served, value != 0 ? status::timed_out : status::cancelled);
      return stalls_.note_change();
    case wire::type::deadline:
      if (served) callee_.set_deadline(*served, value);
      return;
    case wire::type::window: {
      const bool is_for_callee = frame::source_of(header) == unsigned(wire::kind::callees_item);
      const call_ptr<call> writer(is_for_callee ? static_cast<call*>(served.get())
                                                : find_in(from.outgoing, id));
      if (writer) items_.on_window(*writer, value);
      return;
    }
    case wire::type::progress:
      if (from.progress_frames_due == 0) return;
      --from.progress_frames_due;
      ++from.progress;
      return stalls_.note_change();
    case wire::type::closed: from.has_closed = true; return;
    case wire::type::marker:
      return messages_.tell(from, frame::make(wire::type::marker_seen, 0, 0));
    default: markers_out_.erase(from.id); return end_step();
  }
}

void rpc_actor::on_data(link& from, std::size_t bytes) {
  peer* const sender = known_.find(from.peer);
  if (sender == nullptr) return;
  messages_.note_data(*sender, bytes);
  if (sender->is_client()) stalls_.note_change();
}

void rpc_actor::on_credit(link& from) {
  peer* const to = known_.find(from.peer);
  if (to == nullptr) return;
  to->has_answered = true;
  while (!to->awaiting_credit.empty()) {
    const call_ptr<call> next(to->awaiting_credit.front());
    auto* const request = next->is_incoming ? nullptr : static_cast<outgoing_call*>(next.get());
    request != nullptr && !request->is_sent ? caller_.transmit(*request) : items_.flush(*next);
    if (to->awaiting_credit.front() == next.get()) return;
  }
}

void rpc_actor::on_peer_lost(const peer_lost& news, link* /*with*/) {
  if (peer* const known = known_.find(news.peer)) {
    const std::shared_ptr<peer> lost = known->shared_from_this();
    known_.note_loss(*lost);
    callee_.on_peer_lost(*lost);
    caller_.on_peer_lost(*lost, *news.failure);
    transfers::on_peer_lost(*lost);
    if (servers_.has_any()) stalls_.note_change();
  }
  if (news.service && news.service->is_client()) callee_.forget(news.service->context);
  markers_out_.erase(news.peer);
  end_step();
}

// For others.

/// A one-way call may still be on its way when its caller is done with it. The marker that follows
/// it is answered once it has arrived.
void rpc_actor::handle(const take_step& message) {
  step_ = message;
  if (message.step == checkpoint_step::cut) {
    cut_ = (cut_ + 1) % wire::cut_count;
    has_call_across_cut_ = callee_.take_crossing() || callee_.has_calls_from_before_cut() ||
                           caller_.calls_to_ranks() != 0;
    for (const std::shared_ptr<peer>& each : known_.all()) {
      if (!peers_.is_rank(each->id) || each->with == nullptr ||
          !std::exchange(each->needs_marker, false))
        continue;
      markers_out_.insert(each->id);
      messages_.tell(*each, frame::make(wire::type::marker, 0, 0), transport::urgency::urgent);
    }
  }
  end_step();
}

void rpc_actor::end_step() {
  if (!step_ || !markers_out_.empty()) return;
  const take_step done = *std::exchange(step_, std::nullopt);
  const bool objects =
      done.step == checkpoint_step::seal && (callee_.take_crossing() || has_call_across_cut_);
  send(checkpoints_.taken, {done.log, objects ? recording::crossed_cut : nullptr});
}

void rpc_actor::handle(const take_wait_snapshot& message) {
  for (snapshot_draft::waiter& waiter : message.draft->waiters()) {
    for (const operation* each : waiter.operations) {
      if (each == nullptr || each->kind < action::call || each->done) continue;
      if (each->has_deadline) waiter.entry.traits |= waiter_entry::timed;
      pending_entry entry{
          pending_entry::role::other, pending_entry::state::moving, 0, 0, 0, 0, 0, 0};
      if (each->kind == action::call) {
        entry.what = pending_entry::role::call;
        entry.now = pending_entry::state::unmatched;
        entry.peer = each->peer.index;
        entry.context = sibling_of(call_of(*each).context, subcontext::calls);
      }
      waiter.pending.push_back(entry);
    }
  }
  message.draft->result.activity += messages_handled();
  message.draft->result.pulls += channel_.copies_out();
}

} // namespace herald::actors::rpc
