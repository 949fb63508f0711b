#include "actors/protocols/rpc/caller.hpp"

#include <fmt/format.h>

namespace herald::actors::rpc {
namespace {

void append(std::vector<std::byte>& to, frame::bytes more) {
  to.insert(to.end(), more.begin(), more.end());
}

std::uint64_t time_left(time_point deadline, time_point now) {
  if (deadline == never) return 0;
  return deadline > now ? static_cast<std::uint64_t>(nanoseconds_of(deadline - now)) : 1;
}

void leave_parent(outgoing_call& call) {
  if (call.parent) std::exchange(call.parent, nullptr)->children.erase(call);
}

} // namespace

// Starting.

void caller::start(operation& work, outgoing_call& call) {
  call.result = &work;
  if (call.has(wire::has_stream)) streams::open(call);
  if (call.deadline != never) parts_.completions.set_deadline(work, call.deadline);
  if (call.route)
    call.retry_until = dialer::later(parts_.time.roughly_now(), call.route->retry_for);
  if (call.parent) [[unlikely]] {
    call.parent->children.push_back(call);
    if (const status why = call.parent->cancellation; why != status::ok) return give_up(call, why);
  }
  place(call);
}

void caller::place(outgoing_call& call) {
  operation& work = *call.result;
  peer* const to = call.route ? connection_of(*call.route) : parts_.peers.obtain(work.peer);
  if (to == nullptr && call.route)
    return end(call, {status::no_resources, "the runtime has as many connections as it can"});
  if (to == nullptr || (to->is_outsider() && to->service->context != call.context)) [[unlikely]] {
    const peer_failure* failure = parts_.messages.frames().to(work.peer).failure;
    return end(call, {.failure = failure != nullptr ? failure : &parts_.not_connected});
  }
  work.peer = to->id;
  std::size_t& under_way = to->calls_on[call.context];
  if (under_way >= parts_.max_calls) [[unlikely]] {
    return end(call,
               {status::overloaded, fmt::format("{} calls to {} are under way, which is all that "
                                                "HERALD_MAX_CALLS allows",
                                                parts_.max_calls, callee_of(call))});
  }
  ++under_way;
  call.remote = to->shared_from_this();
  do {
    call.id = ++to->calls_made % wire::id_count;
  } while (!to->outgoing.try_emplace(call.id, &call).second);
  transmit(call);
}

void caller::transmit(outgoing_call& call) {
  peer& to = *call.remote;
  wire::label label{wire::kind::request, call.id, call.flags};
  label.cut = parts_.cut;
  label.rank = call.callers_rank;
  label.context = call.context;
  const frame::bytes trailer = trailer_of(call, label);
  const frame::bytes data = call.arguments();
  transfers::way how = parts_.messages.pay(call, data.size(), trailer.size());
  if (how == transfers::way::not_yet) return;
  // The service would refuse it too, but a one-way call would never hear of that.
  if (to.is_outsider() && !to.is_client() && data.size() > to.service->max_message_bytes)
      [[unlikely]] {
    if (how == transfers::way::in_frames)
      to.with->credit += wire::cost_of(data.size() + trailer.size());
    end(call, {status::too_large,
               fmt::format("the call to {:?} has {} bytes, but {} takes at most {}", call.name,
                           data.size(), callee_of(call), to.service->max_message_bytes.load())});
    return unplace(call);
  }
  if (std::exchange(to.replies_to_loops, 0) > 1 && how == transfers::way::in_frames)
    how = transfers::way::with_next;
  call.is_sent = true;
  if (call.route) call.sent_at = parts_.time.roughly_now();
  to.needs_marker |= call.has(wire::one_way);
  const bool has_left = parts_.messages.send(to, label, how, data, trailer, [&] {
    ++call.transfers_out;
    return [this, kept = call_ptr<outgoing_call>(&call), &to](const peer_failure* failure) {
      --kept->transfers_out;
      on_request_gone(*kept, to, failure);
    };
  });
  if (call.items) parts_.items.flush(call);
  if (has_left && call.has(wire::one_way)) on_request_gone(call, to, to.with->failure);
}

frame::bytes caller::trailer_of(const outgoing_call& call, wire::label& label) {
  const frame::bytes name = std::as_bytes(std::span(call.name));
  label.code = static_cast<std::uint8_t>(name.size());
  if (call.deadline == never && call.metadata.empty() && call.extras.region_rights == 0)
    return name;
  wire::options fields = call.extras;
  if (call.deadline != never)
    fields.timeout_ns = static_cast<std::int64_t>(time_left(call.deadline, parts_.time.now()));
  const frame::bytes fixed = std::as_bytes(std::span(&fields, 1));
  trailer_.assign(fixed.begin(), fixed.end());
  append(trailer_, std::as_bytes(std::span(call.metadata)));
  label.options_bytes = static_cast<std::uint16_t>(trailer_.size());
  append(trailer_, name);
  return trailer_;
}

void caller::on_request_gone(outgoing_call& call, const peer& to, const peer_failure* failure) {
  if (call.has(wire::one_way) && call.remote.get() == &to) {
    end(call, {.failure = failure});
    unplace(call);
  } else if (!call.remote && call.transfers_out == 0) {
    call.large_arguments = {};
  }
}

void caller::set_deadline(outgoing_call& call, time_point when) {
  call.deadline = when;
  if (!call.is_sent || call.is_answered) return;
  parts_.messages.tell(
      *call.remote, frame::make(wire::type::deadline, call.id, time_left(when, parts_.time.now())));
}

// Ending.

void caller::on_reply(peer& from, const wire::label& label) {
  const auto found = from.outgoing.find(label.id);
  if (found == from.outgoing.end() || !found->second->is_sent || found->second->is_answered ||
      found->second->has(wire::one_way))
    throw frame::violation("it answered a call that was not made");
  outgoing_call& call = *found->second;
  const auto code = static_cast<status>(label.code);
  call.is_answered = true;
  parts_.messages.take(from, label, call.reply);
  if (call.result == nullptr) return unplace(call);
  if (from.is_client() && call.reply.size > from.service->max_message_bytes) [[unlikely]] {
    end(call,
        {status::too_large, fmt::format("the reply to {:?} has {} bytes, which is past the limit",
                                        call.name, call.reply.size)});
    return unplace(call);
  }
  if (call.reply.is_whole()) [[likely]]
    return on_whole_reply(call, code, true);
  parts_.messages.fetch_data(
      from, call.reply, fetch::requested,
      [this, &call, code](bool has_data) { on_whole_reply(call, code, has_data); });
}

void caller::on_whole_reply(outgoing_call& call, status code, bool has_data) {
  if (call.route && code != status::unavailable) call.route->pause = {};
  if (code != status::ok || !has_data) [[unlikely]]
    return on_failure(call, code, has_data);
  if (call.items) parts_.items.end(call, {}, false);
  leave_parent(call);
  if (call.result->listeners != nullptr) ++call.remote->replies_to_loops;
  deliver(parts_.completions, *std::exchange(call.result, nullptr), call.reply, call.other_rank);
  unplace(call);
}

void caller::on_failure(outgoing_call& call, status code, bool has_data) {
  if (code == status::unavailable && try_again(call, *call.remote)) return;
  const std::string callee = callee_of(call);
  const std::string_view cause = has_data ? call.reply.text() : "";
  const bool is_known = std::ranges::count(reply_statuses, code, &named_status::code) != 0;
  if (!has_data) {
    end(call, {status::no_resources,
               fmt::format("there is no memory for a reply of {} bytes", call.reply.size)});
  } else if (code == status::handler_failed || !is_known) {
    end(call, {status::handler_failed,
               fmt::format("handler {:?} at {} failed: {}", call.name, callee, cause)});
  } else if (code >= status::first_of_handlers) {
    end(call, {code, std::string(cause)});
  } else if (code == status::no_such_handler) {
    end(call, {code, fmt::format("{} has no handler called {:?}", callee, call.name)});
  } else if (code == status::timed_out) {
    end(call, {code, fmt::format("{} did not answer the call to {:?} in time", callee, call.name)});
  } else {
    const bool has_not_run =
        code == status::unavailable || code == status::overloaded || code == status::too_large;
    end(call, {code, fmt::format("the call to {:?} at {} {}: {}", call.name, callee,
                                 has_not_run ? "did not run" : "failed", cause)});
  }
  unplace(call);
}

void caller::give_up(outgoing_call& call, status why) {
  const call_ptr<outgoing_call> kept(&call);
  end(call,
      why == status::timed_out
          ? ending{why, fmt::format("{} did not answer the call to {:?} in time", callee_of(call),
                                    call.name)}
          : ending{status::cancelled, "the operation was cancelled"},
      true);
  if (!call.remote) return;
  if (!call.is_sent || call.is_answered) return unplace(call);
  transfers::stop_waiting(call);
  parts_.messages.tell(*call.remote,
                       frame::make(wire::type::cancel, call.id, why == status::timed_out ? 1 : 0),
                       transport::urgency::urgent);
}

/// The operation's reference may be the last, so the caller of this holds another.
void caller::end(outgoing_call& call, const ending& how, bool discards_items) {
  if (call.result == nullptr) return;
  if (call.items) parts_.items.end(call, how, discards_items);
  leave_parent(call);
  call.region = nullptr;
  conclude(parts_.completions, *std::exchange(call.result, nullptr), how);
}

/// This may be the last touch of the call.
void caller::unplace(outgoing_call& call) {
  transfers::stop_waiting(call);
  const std::shared_ptr<peer> to = std::move(call.remote);
  parts_.messages.release(*to, call.reply);
  if (call.result == nullptr && call.transfers_out == 0) call.large_arguments = {};
  if (const auto count = to->calls_on.find(call.context);
      --count->second == 0 && to->calls_on.size() > 1)
    to->calls_on.erase(count);
  to->outgoing.erase(call.id);
  if (to->is_retired) [[unlikely]]
    parts_.messages.hang_up_if_unused(*to);
}

void caller::on_peer_lost(peer& lost, const peer_failure& failure) {
  std::vector<call_ptr<outgoing_call>> calls;
  for (const auto& [id, each] : lost.outgoing) calls.push_back(each);
  std::ranges::sort(calls, {}, [](const auto& each) { return each->id; });
  for (const call_ptr<outgoing_call>& each : calls) {
    outgoing_call& call = *each;
    const bool has_not_run =
        !call.is_sent || (lost.has_closed && !call.is_answered && !call.has(wire::one_way));
    if (!call.route || !has_not_run) {
      end(call, {.failure = &failure});
    } else {
      call.route->has_failed = !lost.has_answered;
      const bool is_rejected = failure.kind == outcome::rejected;
      if (!is_rejected && try_again(call, lost)) continue;
      end(call, {is_rejected ? status::rejected : status::unavailable,
                 fmt::format("the call to {:?} at {} did not run: {}", call.name, callee_of(call),
                             failure.cause)});
    }
    unplace(call);
  }
}

void caller::on_closing(peer& other) {
  std::vector<call_ptr<outgoing_call>> calls;
  for (const auto& [id, each] : other.outgoing) calls.push_back(each);
  for (const call_ptr<outgoing_call>& each : calls) {
    if (each->result != nullptr) give_up(*each, status::cancelled);
  }
}

std::string caller::callee_of(const outgoing_call& call) const {
  return call.route ? "the service at " + call.route->address
                    : fmt::format("rank {}", call.other_rank);
}

std::size_t caller::calls_to_ranks() const {
  std::size_t count = 0;
  for (const std::shared_ptr<peer>& each : parts_.peers.all()) {
    if (each->is_outsider() || each->id.is_external()) continue;
    for (const auto& [id, call] : each->outgoing) count += call->result != nullptr ? 1 : 0;
  }
  return count;
}

} // namespace herald::actors::rpc
