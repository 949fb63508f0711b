#include "api/tools/watch/job_state.hpp"

#include <algorithm>
#include <charconv>

#include "actors/operations/operation.hpp"

namespace herald::watch {
namespace {

using actors::identity;
using actors::rank_status;
using actors::snapshot;
using presence = rank_view::presence;

/// The report of calls is never nearly this far behind.
constexpr std::chrono::seconds least_lasting_call(1);

/// Visits the samples whose keys are numbers, which leaves out clients and other jobs.
template <class Visitor>
void for_each_numbered(const memory::series& all, Visitor visit) {
  for (const memory::sample& each : all.samples) {
    std::uint64_t number = 0;
    if (std::from_chars(each.key.data(), each.key.data() + each.key.size(), number).ec ==
        std::errc{})
      visit(number, each);
  }
}

template <class Visitor>
void for_each_numbered(const snapshot& runtime, const char* scope, const char* name,
                       Visitor visit) {
  if (const memory::series* all = runtime.counters.find(scope, name))
    for_each_numbered(*all, visit);
}

/// It grows with everything that a rank sends or receives, by any way.
std::uint64_t traffic_of(const snapshot& runtime) {
  std::uint64_t count = 0;
  for (const memory::series& each : runtime.counters.metrics) {
    if (each.scope == "peer" && each.kind == memory::metric_kind::total &&
        each.name.ends_with("_messages"))
      count += runtime.counters.sum(each.scope, each.name);
  }
  return count;
}

void read_locks(job_state& job, const snapshot& runtime) {
  for (const memory::series& table : runtime.counters.tables) {
    if (table.name != actors::held_locks::table.name) continue;
    for_each_numbered(table, [&](std::uint64_t context, const memory::sample& region) {
      for (const std::uint64_t cell : region.buckets) {
        const auto held = actors::lock_claim::decode(cell);
        if (cell != 0) job.lock_holders[{context, held.peer, held.index}].insert(runtime.who.rank);
      }
    });
  }
}

void read_counters(rank_view& view, const snapshot& runtime) {
  view.posted_count = runtime.counters.sum("", "posted_receives");
  view.unexpected_count = runtime.counters.sum("", "unexpected_messages");
  view.budget_used_bytes = runtime.counters.sum("", "budget_used_bytes");
  for_each_numbered(runtime, "communicator", "name", [&](auto context, const auto& sample) {
    view.communicators[context].name = sample.text;
  });
  for_each_numbered(runtime, "communicator", "size", [&](auto context, const auto& sample) {
    view.communicators[context].size = sample.value;
  });
  for_each_numbered(runtime, "communicator", "collectives", [&](auto context, const auto& sample) {
    view.communicators[context].collectives_begun = sample.value;
  });
  for (const auto& [name, total] : {std::pair{"sent_eager_messages", &rank_view::traffic::sent},
                                    {"sent_control_frames", &rank_view::traffic::sent},
                                    {"received_eager_messages", &rank_view::traffic::received},
                                    {"received_control_frames", &rank_view::traffic::received}}) {
    for_each_numbered(runtime, "peer", name, [&, total = total](auto peer, const auto& sample) {
      view.peers[static_cast<unsigned>(peer)].*total += sample.value;
    });
  }
}

void read_waiters(rank_view& view, const snapshot& earlier, const snapshot& now) {
  const std::vector<waiter_entry> before = earlier.waiters();
  std::uint64_t awaited_collectives = 0;
  for (const waiter_entry& each : now.waiters()) {
    const bool lasted = std::ranges::any_of(before, [&](const waiter_entry& then) {
      return then.thread == each.thread && then.call == each.call &&
             (then.since_ns == each.since_ns || each.is(waiter_entry::polling));
    });
    view.active |= !lasted;
    if (!lasted) continue;
    const std::span<const pending_entry> awaited = now.pending.awaited_by(each);
    std::int64_t since_ns = each.since_ns;
    for (const pending_entry& work : awaited) { // A poll is as old as what it asks about.
      if (each.is(waiter_entry::polling) && work.since_ns != 0)
        since_ns = std::min(since_ns, work.since_ns);
    }
    view.waiters.push_back({each, {awaited.begin(), awaited.end()}, now.since(since_ns)});
    awaited_collectives += each.serial != 0 ? 1 : 0;
  }
  view.has_background_collectives =
      now.counters.sum("actor", "running_schedules") > awaited_collectives;
}

bool has_free_threads(const rank_view& view, const rank_status& earlier, const rank_status& now) {
  if (now.runtime.who.one_caller) return false;
  if (now.runtime.counters.sum("", "blocked_threads") > view.waiters.size()) return true;
  const auto is_waiter = [&](pid_t thread) {
    return std::ranges::any_of(view.waiters,
                               [&](const auto& each) { return each.entry.thread == thread; });
  };
  return !std::ranges::all_of(now.threads.free, is_waiter) ||
         !std::ranges::all_of(earlier.threads.free, is_waiter) ||
         now.threads.switches_of_rest != earlier.threads.switches_of_rest;
}

rank_view view_of(const rank_status* earlier, const rank_status& now) {
  const snapshot& runtime = now.runtime;
  rank_view view;
  view.state = runtime.who.now == identity::phase::starting ? presence::starting
               : runtime.who.now == identity::phase::ended  ? presence::finished
                                                            : presence::running;
  view.host = runtime.who.host;
  view.pid = runtime.pid;
  view.stopped = runtime.stopped;
  read_counters(view, runtime);
  if (view.state != presence::running) return view;

  for (const actors::call_report::entry& each : runtime.calls.entries) {
    const std::chrono::nanoseconds time = runtime.since(each.counts.since_ns);
    if (time >= least_lasting_call) view.lasting_calls.push_back({each, time});
  }
  view.active = earlier == nullptr || traffic_of(earlier->runtime) != traffic_of(runtime);
  if (earlier == nullptr) return view; // It was not in the first sample, so it counts as active.
  read_waiters(view, earlier->runtime, runtime);
  const bool has_worked = earlier->runtime.activity() != runtime.activity(); // A probe is work.
  view.only_polls = !view.active && std::ranges::any_of(view.waiters, [](const auto& each) {
    return each.entry.is(waiter_entry::polling);
  });
  view.active |= has_worked && !view.only_polls;
  view.still =
      !view.active && !has_worked && runtime.waits_are_current() && runtime.pending.pulls == 0;
  view.has_free_threads = has_free_threads(view, *earlier, now);
  if (view.still || !view.waiters.empty()) {
    view.posted = runtime.pending.posted;
    view.unexpected = runtime.pending.unexpected;
  }
  return view;
}

} // namespace

std::uint64_t communicator_of(std::uint64_t context) {
  return context - context % actors::subcontext_count;
}

bool is_collective(const pending_entry& work) {
  return actors::subcontext{work.context % actors::subcontext_count} ==
         actors::subcontext::collectives;
}

bool job_state::in_flight(unsigned from, unsigned to) const {
  const auto out = ranks[from].peers.find(to);
  const auto in = ranks[to].peers.find(from);
  return out != ranks[from].peers.end() &&
         out->second.sent > (in != ranks[to].peers.end() ? in->second.received : 0);
}

bool job_state::may_have_sent(unsigned from, unsigned to) const {
  // The counts of a rank that is gone went with it, but a peer that runs would have woken.
  return ranks[from].state == presence::gone ? ranks[to].stopped : in_flight(from, to);
}

rank_set job_state::members_of(unsigned viewer, std::uint64_t context) const {
  const auto own = ranks[viewer].communicators.find(context);
  const bool is_listed = own != ranks[viewer].communicators.end();
  if (is_listed && own->second.size == 1) return {viewer}; // All ranks use one context for these.
  rank_set known;
  rank_set all;
  for (unsigned rank = 0; rank < ranks.size(); ++rank) {
    all.insert(all.end(), rank);
    if (ranks[rank].communicators.contains(context)) known.insert(known.end(), rank);
  }
  return is_listed && known.size() == own->second.size ? known : all;
}

rank_set job_state::partners_of(unsigned rank, const pending_entry& work) const {
  if (work.what == pending_entry::role::lock) return holders_of(work);
  if (work.peer != pending_entry::any_peer)
    return is_rank(work.peer) ? rank_set{work.peer} : rank_set{};
  // A service's context is no communicator's, and its partners are no ranks.
  if (!ranks[rank].communicators.contains(communicator_of(work.context))) return {};
  if (work.context >= actors::across_jobs) return {}; // A rank of another job may yet send.
  rank_set partners = members_of(rank, communicator_of(work.context));
  if (partners.size() > 1) partners.erase(rank);
  return partners;
}

rank_set job_state::holders_of(const pending_entry& work) const {
  const auto found =
      lock_holders.find({work.context, work.peer, actors::lock_claim::decode(work.bits).index});
  return found != lock_holders.end() ? found->second : rank_set();
}

rank_set job_state::missing_from(const waiter_entry& waiter) const {
  rank_set missing;
  for (unsigned rank = 0; rank < ranks.size(); ++rank) {
    const auto member = ranks[rank].communicators.find(waiter.context);
    if (member != ranks[rank].communicators.end() &&
        member->second.collectives_begun < waiter.serial)
      missing.insert(missing.end(), rank);
  }
  return missing;
}

job_state compare_samples(const job_sample& first, const job_sample& second) {
  job_state job;
  job.ranks.resize(second.size);
  for (const unsigned rank : second.gone) {
    if (job.is_rank(rank)) job.ranks[rank].state = presence::gone;
  }
  for (const auto& [rank, now] : second.seen) {
    const auto earlier = first.seen.find(rank);
    job.ranks[rank] = view_of(earlier != first.seen.end() ? &earlier->second : nullptr, now);
    read_locks(job, now.runtime);
    job.hosts.insert(now.runtime.who.host);
    if (job.program.empty()) job.program = now.runtime.who.program;
  }
  return job;
}

} // namespace herald::watch
