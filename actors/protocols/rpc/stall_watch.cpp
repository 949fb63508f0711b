#include "actors/protocols/rpc/stall_watch.hpp"

#include <fmt/format.h>

namespace herald::actors::rpc {
namespace {

constexpr duration look_interval = std::chrono::milliseconds(250);
constexpr std::size_t max_name_shown = 200;

std::string name_of(const peer& caller) {
  const char* const left = caller.with == nullptr ? ", which has left" : "";
  if (!caller.is_outsider()) {
    return fmt::format("rank {}{}{}", caller.id.rank_in_its_job(),
                       caller.id.is_external() ? " of another job" : "", left);
  }
  if (!caller.identity) return "the service";
  const std::string& name = caller.identity->name;
  return fmt::format("client {} ({:.{}}{}{}){}", caller.rank, name, max_name_shown,
                     name.empty() ? "" : " at ", caller.identity->address, left);
}

bool is_waited_for(const peer& caller) {
  return caller.with != nullptr && (caller.reply_share.held != 0 || !caller.fetching.empty());
}

} // namespace

stall_watch::stall_watch(const setup& parts)
    : parts_(parts),
      disconnected_(parts.owner.add_counter(
          {"stalled_clients", "Clients that it has disconnected for having stalled."})),
      argument_bytes_(parts.owner.add_counter(
          {"argument_bytes", "The large arguments that it holds.", memory::metric_kind::level})),
      reply_bytes_(parts.owner.add_counter(
          {"reply_bytes", "The replies and items that wait for their callers to take them.",
           memory::metric_kind::level})) {}

void stall_watch::plan_look() {
  next_look_ = parts_.shared.time.now() + look_interval;
  parts_.owner.set_alarm(next_look_);
}

void stall_watch::on_alarm(time_point now) {
  if (now < next_look_) return parts_.owner.set_alarm(next_look_);
  next_look_ = never;
  look(now);
}

void stall_watch::look(time_point now) {
  call_report report;
  std::size_t argument_bytes = 0;
  std::size_t reply_bytes = 0;
  std::size_t leftover_bytes = 0;
  for (const std::shared_ptr<peer>& each : parts_.peers.all()) {
    if (each->with == nullptr && each->is_client()) bound_leftovers(*each, leftover_bytes);
    argument_bytes += each->argument_share.held;
    reply_bytes += each->reply_share.held;
    const bool has_moved = std::exchange(each->progress_seen, each->progress) != each->progress;
    if (!is_waited_for(*each)) {
      each->stalled_since = never;
    } else if (has_moved || each->stalled_since == never) {
      each->stalled_since = now;
    }
    add_entries(report, *each);
    if (each->stalled_since == never || !each->is_client() || !is_in_the_way(*each)) continue;
    if (now - each->stalled_since < parts_.timeout) {
      note_change();
    } else if (!each->with->has(link::ignored)) {
      constexpr const char* cause = "it held memory that others needed for HERALD_STALL_TIMEOUT";
      disconnected_.add();
      parts_.net.warn({fmt::format("{} is disconnected: {}", name_of(*each), cause)});
      parts_.messages.frames().hang_up_on({outcome::peer_failed, each->id, cause});
    }
  }
  argument_bytes_.set(argument_bytes);
  reply_bytes_.set(reply_bytes);
  std::ranges::sort(report.entries, {}, [](const auto& each) { return each.counts.since_ns; });
  report.entries.resize(std::min(report.entries.size(), call_report::max_entries));
  parts_.shared.counters.post(memory::notice::calls, report.encode());
}

void stall_watch::bound_leftovers(const peer& departed, std::size_t& bytes_so_far) {
  std::size_t dropped = 0;
  for (const call_ptr<incoming_call>& each : calls_from(departed)) {
    if (each->now > incoming_call::stage::waiting) continue;
    const auto cost = static_cast<std::size_t>(wire::cost_of(each->arguments.size));
    if (bytes_so_far < parts_.messages.arguments().max_counted_bytes()) {
      bytes_so_far += cost;
      if (!parts_.messages.arguments().has_starved_peers() || each->arguments.argument_bytes == 0)
        continue;
      note_change();
      if (parts_.shared.time.now() - each->arrived_at < parts_.timeout) continue;
    }
    parts_.calls_in.abort(*each, status::overloaded);
    ++dropped;
  }
  if (dropped == 0) return;
  parts_.net.warn({fmt::format("{} one-way calls of {}, are dropped for want of memory", dropped,
                               name_of(departed))});
}

/// Handlers that run side by side can take a client past its budget.
bool stall_watch::is_in_the_way(const peer& client) const {
  const byte_budget& replies = parts_.servers.replies();
  const std::size_t held = client.reply_share.held;
  return held > replies.each_bytes() + client.latest_reply_bytes ||
         (held != 0 && replies.has_starved_peers()) ||
         (!client.fetching.empty() && parts_.messages.arguments().has_starved_peers());
}

/// A stream is meant to last, so one that runs is left out.
void stall_watch::add_entries(call_report& report, const peer& caller) {
  using state = call_report::state;
  using stage = incoming_call::stage;
  std::map<state, call_report::entry> found;
  for (const auto& [id, each] : caller.incoming) {
    const incoming_call& call = *each;
    const bool runs = call.now == stage::running;
    if (call.now > stage::running || call.has(wire::region_access) || (runs && call.items))
      continue;
    const bool is_due = call.arguments.fetching != nullptr && call.arguments.fetching->has_started;
    const state now = call.now == stage::early ? state::no_server
                      : runs                   ? state::running
                      : is_due                 ? state::arguments_due
                                               : state::waiting;
    const std::int64_t since = nanoseconds_of(runs     ? call.started_at
                                              : is_due ? caller.stalled_since
                                                       : call.arrived_at);
    call_report::entry& entry = found[now];
    if (entry.counts.calls++ == 0 || since < entry.counts.since_ns) {
      entry.counts.now = now;
      entry.counts.since_ns = since;
      entry.handler = call.name;
    }
    entry.counts.bytes += call.arguments.size;
  }
  if (caller.reply_share.held != 0 && caller.with != nullptr) {
    found[state::replies_untaken] = {
        {state::replies_untaken, nanoseconds_of(caller.stalled_since), 0, caller.reply_share.held},
        caller.latest_untaken,
        {}};
  }
  for (auto& [now, entry] : found) {
    entry.caller = name_of(caller);
    report.entries.push_back(std::move(entry));
  }
}

} // namespace herald::actors::rpc
