// How the RMA target serves the request that an origin has in hand.

#include "actors/protocols/rma/target.hpp"

namespace herald::actors {
namespace {

/// Notices wait here once unreceived messages have spent this rank's budget. Past this many, a put
/// that would add one is refused.
constexpr std::size_t max_notices_out = 1 << 16;

constexpr std::size_t max_spare_buffers = 16;

// An update lock that stays taken has a holder who has lost its processor.
constexpr std::size_t max_prompt_tries = 16;
constexpr duration retry_delay = std::chrono::microseconds(100);

} // namespace

/// Has `start` hand the origin's transfer to the channel. Returns true if it has ended at once.
template <class Start>
bool rma_target::run(origin& from, const memory::buffer& data, Start start) {
  operation& transfer = from.transfer;
  transfer.peer = from.peer;
  transfer.data = data;
  transfer.reply_to = &transfer_done_;
  transfer.reply_context = &from;
  return notifier::ends_within(transfer, start);
}

void rma_target::take_next(origin& from) {
  held_request& next = from.current = std::move(from.line.front());
  from.line.pop_front();
  waiting_.subtract();
  ++in_hand_;
  from.transfer.result = outcome::success;
  if (next.at_origin.size != 0) {
    next.bytes.resize(from.transfer.size = next.at_origin.size);
    from.transfer.number = ~next.number;
    from.now = origin::stage::reading;
    if (!run(from, {next.bytes.data(), next.bytes.size()},
             [&] { bulk_.fetch(channel_.to(from.peer), from.transfer, next.at_origin.place); }))
      return;
  }
  serve(from);
}

void rma_target::handle(const operation_done& message) {
  auto* from = static_cast<origin*>(message.target->reply_context);
  if (from == nullptr) return spare_notices_.push_back(message.target);
  from->now == origin::stage::reading ? serve(*from) : finish(*from);
  note_unfinished();
}

void rma_target::serve(origin& from) {
  if (from.transfer.result != outcome::success) return finish(from);
  from.now = origin::stage::transferring;
  shared().order_through_peers();
  access_request& request = from.request.emplace(from.current.bytes);
  const rma_wire::header& head = request.head();
  const exposure* part = part_for(head.key);
  from.admission = request.admit(part, from.past[head.key]);
  if (head.is(rma_wire::header::has_notice) &&
      notices_.size() - spare_notices_.size() >= max_notices_out)
    from.admission = outcome::too_many_envelopes;
  from.part = from.admission == outcome::success ? part : nullptr;

  if (head.what == verb::put) return serve_put(from);
  if (from.part == nullptr || head.what == verb::flush) return answer(from);
  if (head.what == verb::update) return serve_update(from);
  if (head.what == verb::get) return answer(from, request.target());
  serve_lock(from);
}

void rma_target::serve_put(origin& from) {
  const access_request& request = *from.request;
  const frame::bytes bytes = from.current.bytes;
  if (!request.head().is(rma_wire::header::data_follows)) {
    if (from.part != nullptr) request.put();
    shared().order_through_peers();
    return finish(from);
  }
  // Data that is refused is fetched all the same, into nothing, since its origin waits for that.
  const remote_buffer source =
      bulk_transfer::read_request(channel_.to(from.peer), bytes.last(sizeof source));
  from.transfer.number = from.current.number;
  from.transfer.size = source.size;
  if (run(from, from.part != nullptr ? request.target() : memory::buffer{},
          [&] { bulk_.fetch(channel_.to(from.peer), from.transfer, source.place); }))
    finish(from);
}

void rma_target::serve_update(origin& from) {
  update_lock& lock = from.part->control->updates;
  if (!from.part->try_lock(lock)) {
    from.now = origin::stage::stalled;
    stalled_.push_back(&from);
    // An actor that is scheduled takes no frames, so it must not do that for long.
    if (++failed_tries_ < max_prompt_tries) return schedule();
    return set_alarm(shared().time.now() + retry_delay);
  }
  failed_tries_ = 0;
  old_values_.resize(update_step_bytes);
  const memory::buffer fetched = from.request->update(*from.part, old_values_);
  memory::order_through_peers(from.part->control);
  lock.unlock();
  shared().order_through_peers();
  answer(from, fetched);
}

void rma_target::resume() {
  if (stalled_.empty()) return;
  for (origin* from : std::exchange(stalled_, {})) serve_update(*from);
  note_unfinished();
}

void rma_target::serve_lock(origin& from) {
  const access_request& request = *from.request;
  const rma_wire::header& head = request.head();
  const auto index = static_cast<std::size_t>(head.offset);
  if (head.what == verb::unlock) {
    if (!locks_.give_back(*from.part, index, request.mode())) from.admission = outcome::bad_request;
    answer(from);
  } else {
    if (peers_.confirmed_failure_of(from.peer) == nullptr) {
      locks_.ask(*from.part, index, request.mode(), head.is(rma_wire::header::overtakes),
                 head.origin_rank, {from.peer, from.current.number});
    }
    finish(from);
  }
  note_locks();
}

/// Finishes the request, after answering it if it wants that.
void rma_target::answer(origin& from, const memory::buffer& fetched) {
  using type = rma_wire::to_origin;
  constexpr auto urgent = transport::urgency::urgent;
  const rma_wire::header& head = from.request->head();
  link& with = channel_.to(from.peer);
  if (!head.is(rma_wire::header::wants_answer) || with.failure != nullptr) return finish(from);
  rma_wire::verdict said{.own = from.admission};
  if (head.what != verb::lock) std::swap(said.earlier, from.past[head.key].untold);
  const std::uint64_t number = from.transfer.number = from.current.number;
  const auto value = std::bit_cast<std::uint64_t>(said);
  const bool has_gone = run(from, fetched, [&] {
    if (fetched.size > rma_wire::max_eager_bytes) {
      return channel_.send_control(with, frame::make(type::large_answer, number, value), urgent,
                                   frame::bytes_of(bulk_.expose(with, from.transfer)));
    }
    // The next update overwrites the old values, so those are copied if they have to wait.
    const bool is_lent = head.what == verb::get;
    channel_.send(with, frame::make(type::answer, number, value, fetched.size), fetched, urgent,
                  is_lent ? &from.transfer : nullptr);
    if (!is_lent) completions_.release(from.transfer);
  });
  if (has_gone) finish(from);
}

void rma_target::send_notice(const envelope& label) {
  if (spare_notices_.empty()) spare_notices_.push_back(&notices_.emplace_back());
  operation& message = *spare_notices_.back();
  spare_notices_.pop_back();
  message.kind = action::send_urgent;
  message.peer = self_;
  message.match.wanted = label;
  message.data = {};
  message.reply_to = &transfer_done_;
  message.reply_context = nullptr;
  send(handlers_.route(message), {&message});
}

void rma_target::finish(origin& from) {
  if (from.request) { // Otherwise its origin died while sending it.
    const rma_wire::header& head = from.request->head();
    access_history& past = from.past[head.key];
    (from.admission == outcome::success ? served_ : refused_).add();
    if (!head.is(rma_wire::header::wants_answer)) {
      past.note_untold(from.admission);
      if (const exposure* part = part_for(head.key))
        part->count_unanswered(from.admission == outcome::success);
    }
    if (head.is(rma_wire::header::has_notice) && from.part != nullptr &&
        from.transfer.result == outcome::success)
      send_notice({from.current.context, head.notice, head.origin_rank});
    if (past.is_settled()) from.past.erase(head.key);
  }
  from.request.reset();
  held_request done = std::exchange(from.current, {});
  credit_.release(done.cost);
  if (spare_bytes_.size() < max_spare_buffers && done.bytes.capacity() <= rma_wire::max_eager_bytes)
    spare_bytes_.push_back(std::move(done.bytes));
  become_idle(from);
}

} // namespace herald::actors
