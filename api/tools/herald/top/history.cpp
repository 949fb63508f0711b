#include "api/tools/herald/top/history.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "api/tools/watch/formatting.hpp"
#include "memory/encoding/record_bytes.hpp"

namespace herald::tools::top {
namespace {

using actors::snapshot;
using actors::waiter_entry;
using state = rank_reading::state;

/// Adds up one direction's traffic over all protocols, such as `sent_eager_bytes`.
flow traffic(const snapshot& runtime, std::string_view prefix, std::map<unsigned, flow>& by_rank) {
  flow all;
  for (const memory::series& metric : runtime.counters.metrics) {
    if (metric.scope != "peer" || !metric.name.starts_with(prefix)) continue;
    const bool in_bytes = metric.name.ends_with("_bytes");
    if (!in_bytes && !metric.name.ends_with("_messages")) continue;
    const auto part = in_bytes ? &flow::bytes : &flow::messages;
    for (const memory::sample& peer : metric.samples) {
      all.*part += peer.value;
      unsigned rank = 0;
      const char* end = peer.key.data() + peer.key.size();
      if (std::from_chars(peer.key.data(), end, rank).ec == std::errc() && rank < runtime.who.size)
        by_rank[rank].*part += peer.value;
    }
  }
  return all;
}

std::vector<actor_reading> actors_of(const memory::page_content& page) {
  std::vector<actor_reading> all;
  const memory::series* listed = page.find("actor", "lent_messages");
  if (listed == nullptr) return all;
  for (const memory::sample& each : listed->samples) {
    const auto figure = [&](std::string_view name) { return page.value("actor", name, each.key); };
    all.push_back({each.key, each.value, figure("mailed_messages"), figure("letters"),
                   figure("mailbox_depth"), figure("mailbox_peak"), figure("busy_seconds"),
                   nanoseconds(figure("longest_turn_seconds"))});
  }
  return all;
}

std::map<std::string, call_reading> calls_of(const snapshot& runtime,
                                             const std::vector<waiter_entry>& waiters) {
  std::map<std::string, call_reading> all;
  if (const memory::series* listed = runtime.counters.find("call", "waited_seconds")) {
    for (const memory::sample& each : listed->samples)
      all[each.key] = {runtime.counters.value("call", "waits", each.key), each.value};
  }
  for (const waiter_entry& each : waiters) {
    if (!each.is(waiter_entry::polling))
      all[std::string(memory::text_in(each.call))].waited_ns +=
          static_cast<std::uint64_t>(runtime.since(each.since_ns).count());
  }
  return all;
}

/// What goes through shared memory is counted only by the rank that copies it.
void add_to_other_side(job_history& job, const snapshot& runtime) {
  for (const bool is_sent : {true, false}) {
    std::map<unsigned, flow> by_rank;
    traffic(runtime, is_sent ? "sent_mapped_" : "received_mapped_", by_rank);
    for (const auto& [rank, moved] : by_rank) {
      const auto other = job.ranks.find(rank);
      if (other == job.ranks.end() || other->second.latest.now == state::over) continue;
      rank_reading& theirs = other->second.latest;
      (is_sent ? theirs.received : theirs.sent) += moved;
      (is_sent ? theirs.received_from : theirs.sent_to)[runtime.who.rank] += moved;
    }
  }
}

void read_handlers(rank_reading& into, const memory::page_content& page) {
  constexpr std::string_view errors = "errors_";
  const memory::series* listed = page.find("handler", "latency_seconds");
  if (listed == nullptr) return;
  into.latency_bounds = listed->bounds;
  for (const memory::sample& each : listed->samples) {
    const auto figure = [&](std::string_view name) {
      return page.value("handler", name, each.key);
    };
    handler_reading made{each.key, figure("calls"), figure("running"), figure("waiting"),
                         {},       each.buckets};
    for (const memory::series& metric : page.metrics) {
      if (metric.scope == "handler" && metric.name.starts_with(errors))
        made.errors[metric.name.substr(errors.size())] = figure(metric.name);
    }
    into.handlers.push_back(std::move(made));
  }
}

/// The longest wait, and how many other threads wait too.
std::string waits_text(const snapshot& runtime, const std::vector<waiter_entry>& waiters) {
  const waiter_entry& first = *std::ranges::min_element(waiters, {}, &waiter_entry::since_ns);
  return fmt::format("{} {}{}", memory::text_in(first.call),
                     watch::time_text(runtime.since(first.since_ns)),
                     waiters.size() > 1 ? fmt::format(" +{}", waiters.size() - 1) : "");
}

std::pair<state, std::string> activity(const snapshot& runtime,
                                       const std::vector<waiter_entry>& waiters) {
  using phase = actors::identity::phase;
  if (runtime.who.now == phase::ended) return {state::over, "finished"};
  if (runtime.stopped) return {state::stopped, "stopped"};
  if (runtime.who.now == phase::starting) return {state::waiting, "starting"};
  if (waiters.empty()) return {state::running, "running"};
  return {state::waiting, waits_text(runtime, waiters)};
}

rank_reading read(const snapshot& runtime) {
  const memory::page_content& page = runtime.counters;
  const std::vector<waiter_entry> waiters = runtime.waiters();
  rank_reading made;
  made.uptime = runtime.since(runtime.who.started_at_ns);
  made.pid = runtime.pid;
  std::tie(made.now, made.doing) = activity(runtime, waiters);
  made.sent = traffic(runtime, "sent_", made.sent_to);
  made.received = traffic(runtime, "received_", made.received_from);
  made.credit_stalls = page.sum("peer", "credit_stalls");
  made.calls = calls_of(runtime, waiters);
  for (const auto& [name, call] : made.calls) made.waited_ns += call.waited_ns;
  made.posted = page.sum("", "posted_receives");
  made.unexpected = {page.sum("", "unexpected_messages"), page.sum("", "unexpected_bytes")};
  made.oldest_unexpected = nanoseconds(page.sum("", "unexpected_oldest_age_seconds"));
  made.actors = actors_of(page);
  read_handlers(made, page);
  return made;
}

} // namespace

double rank_history::per_second(std::uint64_t from, std::uint64_t to) const {
  const std::chrono::duration<double> passed = latest.uptime - before.uptime;
  return to > from && passed.count() > 0 ? static_cast<double>(to - from) / passed.count() : 0;
}

bool job_history::ended() const {
  return std::ranges::all_of(ranks,
                             [](auto& each) { return each.second.latest.now == state::over; });
}

void record(std::vector<job_history>& jobs, std::span<const snapshot> runtimes) {
  for (job_history& job : jobs) {
    for (auto& [rank, history] : job.ranks) {
      history.before = history.latest;
      history.latest.now = state::over;
      history.latest.doing = "exited";
    }
  }
  for (const snapshot& each : runtimes) {
    auto job = std::ranges::find(jobs, each.who.job, &job_history::id);
    if (job == jobs.end())
      job = jobs.insert(job, {each.who.job, each.who.program, each.who.size, {}});
    job->ranks[each.who.rank].latest = read(each);
  }
  for (const snapshot& each : runtimes)
    add_to_other_side(*std::ranges::find(jobs, each.who.job, &job_history::id), each);
}

} // namespace herald::tools::top
