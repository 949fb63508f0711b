#include "actors/protocols/rpc/callee.hpp"

#include <fmt/core.h>

namespace herald::actors::rpc {
namespace {

using stage = incoming_call::stage;

std::string_view text_of(frame::bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

bool is_rank_of_job(const peer& other) {
  return !other.is_outsider() && !other.id.is_external();
}

} // namespace

std::vector<call_ptr<incoming_call>> calls_from(const peer& caller) {
  std::vector<call_ptr<incoming_call>> calls;
  for (const auto& [id, each] : caller.incoming) calls.push_back(each);
  std::ranges::sort(calls, {}, [](const auto& each) { return each->id; });
  return calls;
}

// Arriving.

void callee::on_request(peer& from, const wire::label& label) {
  if ((label.options_bytes != 0 && label.options_bytes < sizeof(wire::options)) ||
      ((label.flags & wire::one_way) != 0 && label.flags != wire::one_way))
    throw frame::violation("it sent a malformed call");
  call_ptr<incoming_call> made(new incoming_call, false);
  incoming_call& call = *made;
  if (!from.incoming.try_emplace(label.id, std::move(made)).second)
    throw frame::violation("it made one call twice");
  call.remote = from.shared_from_this();
  call.id = label.id;
  call.flags = label.flags;
  call.cut = label.cut;
  call.context = from.is_outsider() ? from.service->context : label.context;
  call.other_rank = from.is_outsider() ? from.rank : static_cast<int>(label.rank);
  call.arrived_at = parts_.time.now();
  read_trailer(call, label, parts_.messages.take(from, label, call.arguments));
  if (call.has(wire::has_stream)) streams::open(call);
  if (is_rank_of_job(from) && (call.cut + 1) % wire::cut_count == parts_.cut)
    has_crossed_cut_ = true;

  if (from.is_shut_out) [[unlikely]]
    return retire(call, status::unavailable);
  if (call.has(wire::region_access)) [[unlikely]]
    return serve_region(call);
  if (from.is_client() && from.header_bytes > parts_.messages.arguments().each_bytes() / 4)
      [[unlikely]]
    return abort(call, status::overloaded, "this client has too many calls waiting");
  if (from.is_client() && call.arguments.size > from.service->max_message_bytes) [[unlikely]] {
    return abort(call, status::too_large,
                 fmt::format("it takes at most {} bytes", from.service->max_message_bytes.load()));
  }
  route(call);
}

void callee::read_trailer(incoming_call& call, const wire::label& label, frame::bytes trailer) {
  call.name = text_of(trailer.subspan(label.options_bytes));
  if (label.options_bytes == 0) return;
  std::memcpy(&call.extras, trailer.data(), sizeof call.extras);
  call.metadata = text_of(trailer.first(label.options_bytes).subspan(sizeof call.extras));
  set_deadline(call, static_cast<std::uint64_t>(call.extras.timeout_ns));
}

void callee::route(incoming_call& call) {
  const server_set::choice chosen = parts_.servers.choose(call);
  call.metrics = chosen.metrics;
  if (chosen.refusal != status::ok) [[unlikely]]
    return abort(call, chosen.refusal, "its server is stopping");
  if (chosen.taker == nullptr) [[unlikely]] {
    if (parts_.communicators.has_gone(call.context))
      return abort(call, status::unavailable, "the communicator has been freed there");
    call.is_in_line = true;
    return early_[call.context].push_back(call);
  }
  server& taker = *chosen.taker;
  call.handler = chosen.handler;
  call.metrics->waiting().add();
  taker.add(call);
  incoming_message& arguments = call.arguments;
  const bool is_ordered = arguments.size <= wire::max_ordered_bytes;
  if (arguments.is_whole() || is_ordered) taker.line_up(call);
  parts_.servers.mark_due(taker);
  if (arguments.is_whole() || arguments.fetching != nullptr) [[likely]]
    return;
  // One that holds up its lane must not wait for the memory of the calls behind it.
  parts_.messages.fetch_data(*call.remote, arguments,
                             is_ordered ? fetch::requested : fetch::arguments,
                             [this, &call](bool has_data) { on_arguments(call, has_data); });
}

void callee::on_arguments(incoming_call& call, bool has_data) {
  if (!has_data) return abort(call, status::no_resources, "there is no memory for its arguments");
  if (call.now != stage::waiting) return;
  call.home->line_up(call);
  parts_.servers.mark_due(*call.home);
}

/// The region is that of a call which this runtime has made to the peer, and still waits for. A
/// push lands only once it is whole, so that none can do so after that call has ended.
void callee::serve_region(incoming_call& call) {
  const wire::options& wanted = call.extras;
  const auto found = call.remote->outgoing.find(wanted.region_call);
  const outgoing_call* lender =
      found != call.remote->outgoing.end() ? found->second.get() : nullptr;
  if (lender == nullptr || !lender->region)
    return abort(call, status::cancelled, "the call that has lent the region is over");
  const bool writes = wanted.region_rights == wire::options::may_write;
  const std::size_t bytes = writes ? call.arguments.size : wanted.region_bytes;
  const std::span<std::byte> whole = lender->region->bytes;
  const std::uint64_t right = writes ? wire::options::may_write : wire::options::may_read;
  if ((lender->extras.region_rights & right) == 0 || wanted.region_offset > whole.size() ||
      bytes > whole.size() - wanted.region_offset)
    return abort(call, status::out_of_bounds, "the region does not allow that access");
  if (writes && !call.arguments.is_whole()) {
    return parts_.messages.fetch_data(
        *call.remote, call.arguments, fetch::requested, [this, &call](bool has_data) {
          has_data ? serve_region(call)
                   : abort(call, status::no_resources, "there is no memory for it");
        });
  }
  call.region = lender->region;
  const std::span<std::byte> part = whole.subspan(wanted.region_offset, bytes);
  if (writes) std::copy_n(call.arguments.data.get(), bytes, part.begin());
  answer(call, status::ok, {writes ? frame::bytes() : part});
  retire(call, status::ok);
}

// Deadlines and cancellation.

void callee::set_deadline(incoming_call& call, std::uint64_t nanoseconds_left) {
  forget_deadline(call);
  const bool has_one = nanoseconds_left != 0 && nanoseconds_left <= INT64_MAX;
  call.deadline = has_one
                      ? dialer::later(parts_.time.now(), std::chrono::nanoseconds(nanoseconds_left))
                      : never;
  if (call.deadline.load() == never || call.cancellation != status::ok) return;
  deadlines_.emplace(call.deadline, &call);
  parts_.owner.set_alarm(call.deadline);
}

void callee::forget_deadline(incoming_call& call) {
  if (const time_point when = call.deadline.load(std::memory_order_relaxed); when != never)
    deadlines_.erase({when, &call});
}

void callee::expire_calls(time_point now) {
  while (!deadlines_.empty() && deadlines_.begin()->first <= now)
    abort(*deadlines_.begin()->second, status::timed_out);
  if (!deadlines_.empty()) parts_.owner.set_alarm(deadlines_.begin()->first);
}

void callee::abort(incoming_call& call, status why, std::string_view cause) {
  if (call.cancellation != status::ok || call.now == stage::over) return;
  mark_cancelled(call, why);
  answer(call, why, owned_data::copy_of(cause));
  if (call.now != stage::running && call.now != stage::orphaned) retire(call, why);
}

void callee::mark_cancelled(incoming_call& call, status why) {
  call.cancellation = why;
  forget_deadline(call);
  const bool has_expired = why == status::timed_out;
  if (call.items) {
    parts_.items.end(call,
                     has_expired ? ending{why, "the call's deadline has passed"}
                                 : ending{status::cancelled, "the call has been cancelled"},
                     true);
    transfers::stop_waiting(call);
  }
  while (operation* watcher = call.watchers.pop_front()) conclude(parts_.completions, *watcher, {});
  while (!call.children.empty()) parts_.calls_out.give_up(*call.children.front(), why);
}

void callee::watch(incoming_call& call, operation& work) {
  if (call.cancellation != status::ok) return conclude(parts_.completions, work, {});
  if (call.now == stage::running) return call.watchers.push_back(work);
  conclude(parts_.completions, work, {status::cancelled, "the call has been answered"});
}

// Ending.

void callee::finish(incoming_call& call) {
  const status cancellation = call.cancellation.load(std::memory_order_relaxed);
  if (cancellation != status::ok) [[unlikely]] {
    call.reply = {};
    return retire(call, cancellation);
  }
  if (call.items && !call.items->unsent.empty() && call.answer == status::ok) [[unlikely]] {
    withdraw(call);
    call.now = stage::finishing;
    call.items->is_closed = true;
    parts_.servers.hold_reply(call, call.reply.bytes.size());
    return;
  }
  answer(call, call.answer, std::move(call.reply));
  retire(call, call.answer);
}

void callee::on_flushed(incoming_call& call) {
  if (call.now != stage::finishing) return;
  parts_.servers.release_reply(call, call.reply.bytes.size());
  call.now = stage::over;
  answer(call, status::ok, std::move(call.reply));
  retire(call, status::ok);
}

void callee::answer(incoming_call& call, status code, owned_data data) {
  peer& to = *call.remote;
  if (std::exchange(call.is_answered, true) || call.has(wire::one_way) || to.with == nullptr)
    return;
  const std::size_t bytes = data.bytes.size();
  // An error must not wait for a transfer.
  transfers::way how = code != status::ok && bytes <= wire::max_inline_bytes
                           ? transfers::way::in_frames
                           : parts_.messages.way_for_reply(bytes);
  if (how == transfers::way::in_frames && call.place != nullptr && call.place->is_listed)
    how = transfers::way::with_next;
  const wire::label label{wire::kind::reply, call.id, 0, static_cast<std::uint8_t>(code)};
  parts_.messages.send(to, label, how, data.bytes, {}, [&] {
    parts_.servers.hold_reply(call, bytes);
    return [this, kept = call_ptr<incoming_call>(&call), bytes,
            owner = std::make_shared<owned_data>(std::move(data))](const peer_failure*) {
      parts_.servers.release_reply(*kept, bytes);
    };
  });
}

/// Takes a call out of its line or its place.
void callee::withdraw(incoming_call& call) {
  if (call.place != nullptr) [[likely]] {
    (call.now == stage::running ? call.metrics->running() : call.metrics->waiting()).subtract();
    call.home->remove(call);
    parts_.servers.mark_due(*call.home);
  } else if (std::exchange(call.is_in_line, false)) {
    const auto line = early_.find(call.context);
    line->second.erase(call);
    if (line->second.empty()) early_.erase(line);
  }
}

/// This may be the last touch of the call.
void callee::retire(incoming_call& call, status end) {
  peer& from = *call.remote;
  withdraw(call);
  if (call.now == stage::finishing) [[unlikely]] {
    parts_.servers.release_reply(call, call.reply.bytes.size());
    call.reply = {};
  }
  call.now = stage::over;
  forget_deadline(call);
  parts_.messages.release(from, call.arguments);
  if (call.items) [[unlikely]] {
    parts_.items.end(call, {}, true);
    transfers::stop_waiting(call);
  }
  while (operation* watcher = call.watchers.pop_front()) watch(call, *watcher);
  if (!call.has(wire::region_access)) {
    (call.metrics != nullptr ? *call.metrics : parts_.servers.metrics_of_unknown_handlers())
        .count_call(end, parts_.time.now() - call.arrived_at);
  }
  if (from.with == nullptr && from.incoming.size() == 1) [[unlikely]] {
    for (lane& each : from.lanes) each.home.forget(each);
    from.lanes.clear();
    parts_.peers.forget_departed(from);
  }
  const auto entry = from.incoming.find(call.id);
  const call_ptr<incoming_call> last = std::move(entry->second); // It may own `from`.
  from.incoming.erase(entry);
}

/// A one-way call that has come whole still runs.
void callee::on_peer_lost(peer& lost) {
  for (const call_ptr<incoming_call>& each : calls_from(lost)) {
    each->caller_has_left = true;
    const bool is_complete = each->has(wire::one_way) && each->arguments.is_whole();
    if (each->now == stage::running && !each->is_queued)
      parts_.messages.release(lost, each->arguments);
    if (!is_complete || (lost.is_outsider() && !lost.is_client())) abort(*each, status::cancelled);
  }
  if (!lost.incoming.empty()) return;
  for (lane& each : lost.lanes) each.home.forget(each);
  lost.lanes.clear();
}

void callee::on_closing(peer& other) {
  other.is_shut_out = true;
  for (const call_ptr<incoming_call>& each : calls_from(other)) {
    each->is_answered |= each->now == stage::early || each->now == stage::waiting;
    abort(*each, status::peer_closed, "the endpoint was closed while it ran");
  }
  parts_.messages.tell(other, frame::make(wire::type::closed, 0, 0));
}

bool callee::has_calls_from_before_cut() const {
  return std::ranges::any_of(parts_.peers.all(), [&](const std::shared_ptr<peer>& each) {
    return is_rank_of_job(*each) && std::ranges::any_of(each->incoming, [&](const auto& entry) {
             return entry.second->cut != parts_.cut && entry.second->cancellation == status::ok;
           });
  });
}

/// Returns false if the call has expired instead. A rank's arguments count only until here, since
/// its handlers may well wait for each other.
bool callee::hand_over(server& taker, incoming_call& call) {
  call.metrics->waiting().subtract();
  call.metrics->running().add();
  const time_point deadline = call.deadline.load(std::memory_order_relaxed);
  if (deadline != never && deadline <= parts_.time.now()) [[unlikely]] {
    abort(call, status::timed_out);
    retire(call, status::timed_out);
    return false;
  }
  call.started_at = parts_.time.roughly_now();
  peer& from = *call.remote;
  if (!from.is_client() || from.with == nullptr) parts_.messages.release(from, call.arguments);
  if (is_rank_of_job(from) && call.cut != parts_.cut) has_crossed_cut_ = true;
  if (call.items) parts_.items.admit_items(call);
  taker.accepted = &call;
  conclude(parts_.completions, *std::exchange(taker.acceptor, nullptr), {});
  return true;
}

} // namespace herald::actors::rpc
