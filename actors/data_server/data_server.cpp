#include "actors/data_server/data_server.hpp"

#include "actors/request_handler/held_message.hpp"

namespace herald::actors {
namespace {

/// Notices wait here once unreceived messages have spent this rank's budget. Past this many, a put
/// that would add one is refused.
constexpr std::size_t max_empties_out = 1 << 16;

/// The context of another channel of the region that a request is about.
std::uint64_t beside(const envelope& request, channel way) {
  return request.context - request.context % channel_count + static_cast<std::uint64_t>(way);
}

} // namespace

data_server::data_server(board& notices, const directory& actors, peer_id self)
    : actor(notices, "data_server"),
      actors_(actors),
      self_(self),
      locks_([this](return_address to, outcome result, int culprit) {
        to.label.bits |= access_protocol::verdict{result}.bits();
        send_empty(to,
                   result == outcome::peer_failed ? &*culprits_.insert(culprit).first : nullptr);
      }),
      served_(add_counter({"served_requests", "One-sided requests that it has finished."})),
      refused_(add_counter({"refused_requests", "Those that were out of bounds, or too late."})),
      waiting_(add_counter(
          {"waiting_requests", "Those that wait for their turn.", memory::metric_kind::level})),
      shown_buffers_(add_counter({"request_buffers_peak", "The most buffers that it has used.",
                                  memory::metric_kind::peak})),
      lock_waiters_(add_counter({"lock_waiters", "Requests that wait for one of its locks.",
                                 memory::metric_kind::level})) {}

void data_server::handle(const conceal_part& message) {
  parts_.erase(message.part->key);
  locks_.dismiss(*message.part);
  lock_waiters_.set(locks_.waiting());
}

void data_server::receive(const rank_failed& letter) {
  for (const auto& [key, part] : parts_) {
    for (int rank = 0; rank < part->members.size(); ++rank) {
      if (part->members.peer(rank) == letter.failure.peer) locks_.mourn(*part, rank);
    }
  }
  lock_waiters_.set(locks_.waiting());
}

void data_server::handle(const drain_part& message) {
  drain wait{message.receipt, {}};
  origins_.for_each([&](const origin& each) {
    if (each.part == message.part) wait.origins.insert(&each);
  });
  if (wait.origins.empty()) return send(actors_.requests.finish, {message.receipt});
  drains_.push_back(std::move(wait));
}

void data_server::handle(const request_came& message) {
  origin& from = origins_.obtain(message.request->peer);
  from.line.push_back(message.request);
  waiting_.add();
  notices().serving.store(true, std::memory_order_relaxed);
  if (from.now == origin::stage::none && from.line.size() == 1) due_.push_back(&from);
  give_turns();
}

/// This comes last in each handler that can free a buffer or an origin.
void data_server::give_turns() {
  for (; !due_.empty() && buffers_out_ < max_buffers; due_.pop_front()) {
    origin& from = *due_.front();
    if (spare_buffers_.empty()) spare_buffers_.push_back(std::make_unique<request_buffer>());
    from.buffer = std::move(spare_buffers_.back());
    spare_buffers_.pop_back();
    shown_buffers_.raise_to(++buffers_out_);

    held_message& next = *from.line.front();
    from.line.pop_front();
    waiting_.subtract();
    ++in_hand_;
    from.peer = next.peer;
    from.label = next.label;
    if (next.size > from.buffer->message.size()) from.oversize.resize(next.size);
    from.transfer.claimed = &next;
    start_transfer(
        from, action::receive_claimed,
        {from.oversize.empty() ? from.buffer->message.data() : from.oversize.data(), next.size},
        next.label);
    from.now = origin::stage::reading;
  }
  set_unfinished(in_hand_ != 0);
}

void data_server::handle(const operation_done& message) {
  auto* from = static_cast<origin*>(message.target->reply_context);
  if (from == nullptr) return spare_empties_.push_back(message.target);
  if (from->now == origin::stage::reading && from->transfer.result == outcome::success) {
    admit(*from);
    serve(*from);
  } else {
    finish(*from);
  }
  give_turns();
}

void data_server::resume() {
  if (stalled_.empty()) return;
  for (origin* from : std::exchange(stalled_, {})) serve_update(*from);
  give_turns();
}

void data_server::admit(origin& from) {
  const memory::buffer& message = from.transfer.data;
  access_request& request = from.request.emplace(std::span(message.base, message.size));
  const auto found = parts_.find(request.head().key);
  const exposure* part = found != parts_.end() ? found->second : nullptr;
  from.admission = request.admit(part, dealings_of(from));
  if (request.head().is(access_protocol::header::has_notice) &&
      empties_.size() - spare_empties_.size() >= max_empties_out)
    from.admission = outcome::too_many_envelopes;
  from.part = from.admission == outcome::success ? part : nullptr;
}

void data_server::serve(origin& from) {
  const access_request& request = *from.request;
  const verb what = request.head().what;
  if (what == verb::put) return serve_put(from);
  if (from.part == nullptr || what == verb::flush) return answer(from);
  if (what == verb::update) return serve_update(from);
  if (what == verb::get) {
    return_buffer(from);
    return answer(from, request.target());
  }

  const auto index = static_cast<std::size_t>(request.head().offset);
  if (what == verb::lock) {
    if (notices().failed.is_empty() || notices().failed.find(from.peer) == nullptr) {
      locks_.ask(*from.part, index, request.mode(),
                 request.head().is(access_protocol::header::overtakes), from.label.source,
                 return_address_of(from));
    }
    finish(from);
  } else {
    if (!locks_.give_back(*from.part, index, request.mode())) from.admission = outcome::bad_request;
    answer(from);
  }
  lock_waiters_.set(locks_.waiting());
}

/// A long transfer holds no buffer, so an origin that stalls in one holds up nobody else.
void data_server::serve_put(origin& from) {
  const access_request& request = *from.request;
  if (!request.head().is(access_protocol::header::data_follows)) {
    if (from.part != nullptr) request.put();
    return finish(from);
  }
  return_buffer(from);
  // Data that is refused is received all the same, into nothing, since its sender waits for that.
  start_transfer(from, action::receive, from.part != nullptr ? request.target() : memory::buffer{},
                 {beside(from.label, channel::access_data), from.label.bits, from.label.source});
}

void data_server::serve_update(origin& from) {
  update_lock& lock = from.part->control->updates;
  if (!from.part->try_lock(lock)) {
    from.now = origin::stage::stalled;
    stalled_.push_back(&from);
    return schedule();
  }
  const memory::buffer fetched = from.request->update(from.buffer->fetched);
  lock.unlock();
  answer(from, fetched);
}

return_address data_server::return_address_of(const origin& from) {
  return {from.peer,
          {beside(from.label, channel::access_data), from.label.bits | access_protocol::answer_bit,
           from.request->head().target_rank}};
}

/// Finishes the request, after answering it if it wants that.
void data_server::answer(origin& from, const memory::buffer& fetched) {
  if (!from.request->head().is(access_protocol::header::wants_answer)) return finish(from);
  return_address to = return_address_of(from);
  access_protocol::verdict said{from.admission};
  if (from.request->head().what != verb::lock) std::swap(said.earlier, dealings_of(from).untold);
  to.label.bits |= said.bits();
  if (fetched.size != 0) return start_transfer(from, action::send_urgent, fetched, to.label);
  send_empty(to);
  finish(from);
}

void data_server::start_transfer(origin& from, action kind, const memory::buffer& data,
                                 const envelope& label) {
  operation& transfer = from.transfer;
  transfer.kind = kind;
  transfer.peer = from.peer;
  transfer.match = {label, 0};
  transfer.data = data;
  transfer.reply_to = &actors_.data_server.step_done;
  transfer.reply_context = &from;
  from.now = origin::stage::transferring;
  send(actors_.requests.start, {&transfer}); // Its answer is mail, since this turn is taken.
}

void data_server::send_empty(const return_address& to, const int* culprit) {
  if (spare_empties_.empty()) spare_empties_.push_back(&empties_.emplace_back());
  operation& message = *spare_empties_.back();
  spare_empties_.pop_back();
  message.kind = action::send_urgent;
  message.peer = to.peer;
  message.match.wanted = to.label;
  message.data = memory::buffer::of(culprit, culprit != nullptr ? sizeof *culprit : 0);
  message.reply_to = &actors_.data_server.step_done;
  message.reply_context = nullptr;
  send(actors_.requests.start, {&message});
}

void data_server::return_buffer(origin& from) {
  if (!from.buffer) return;
  spare_buffers_.push_back(std::move(from.buffer));
  --buffers_out_;
  from.oversize = std::vector<std::byte>();
}

void data_server::finish(origin& from) {
  if (from.request) { // Otherwise its origin died while sending it.
    const access_protocol::header& head = from.request->head();
    dealings& past = dealings_of(from);
    (from.admission == outcome::success ? served_ : refused_).add();
    if (!head.is(access_protocol::header::wants_answer) && past.untold == outcome::success)
      past.untold = from.admission;
    if (head.is(access_protocol::header::has_notice) && from.part != nullptr &&
        from.transfer.result == outcome::success)
      send_empty({self_, {beside(from.label, channel::messages), head.notice, from.label.source}});
    if (past.are_settled()) from.past.erase(head.key);
  }
  from.request.reset();
  from.part = nullptr;
  from.now = origin::stage::none;
  return_buffer(from);
  --in_hand_;
  if (!from.line.empty()) due_.push_back(&from);

  std::erase_if(drains_, [&](drain& each) {
    each.origins.erase(&from);
    if (each.origins.empty()) send(actors_.requests.finish, {each.receipt});
    return each.origins.empty();
  });
}

} // namespace herald::actors
