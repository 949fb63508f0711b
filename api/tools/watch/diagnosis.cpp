#include "api/tools/watch/diagnosis.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "actors/operations/operation.hpp"
#include "api/tools/watch/activity.hpp"
#include "api/tools/watch/collective_findings.hpp"
#include "api/tools/watch/deadlock.hpp"
#include "api/tools/watch/lasting_calls.hpp"

namespace herald::watch {
namespace {

using findings = std::vector<std::string>;
using presence = rank_view::presence;
using role = pending_entry::role;
using state = pending_entry::state;

constexpr std::size_t max_findings_of_a_kind = 4;
constexpr std::size_t max_cycle_shown = 8;

template <class Visitor>
void for_each_awaited(const job_state& job, Visitor visit) {
  for (unsigned rank = 0; rank < job.ranks.size(); ++rank) {
    for (const rank_view::waiter& waiter : job.ranks[rank].waiters) {
      for (const pending_entry& work : waiter.awaited) visit(rank, work);
    }
    if (!job.ranks[rank].awaits_nothing_named()) continue;
    for (const pending_entry& work : job.ranks[rank].posted) visit(rank, work);
  }
}

findings absences(const job_state& job) {
  rank_set waiting;
  rank_set left;
  for_each_awaited(job, [&](unsigned rank, const pending_entry& work) {
    if (work.what == role::other || !(job.ranks[rank].still || job.ranks[rank].only_polls)) return;
    const rank_set partners = job.partners_of(rank, work);
    const auto has_left = [&](unsigned partner) {
      return job.ranks[partner].has_left() && !job.may_have_sent(partner, rank);
    };
    if (partners.empty() || !std::ranges::all_of(partners, has_left)) return;
    waiting.insert(rank);
    left.insert(partners.begin(), partners.end());
  });
  if (waiting.empty()) return {};
  const bool all_gone = std::ranges::all_of(
      left, [&](unsigned rank) { return job.ranks[rank].state == presence::gone; });
  return {fmt::format("Exited peer: {} {} for {}, which {} exited{}.", ranks_text(waiting),
                      by_number(waiting, "waits", "wait"), ranks_text(left),
                      by_number(left, "has", "have"), all_gone ? "" : " or finished with Herald")};
}

/// Says how a message just fails to match a receive, if it does.
std::optional<std::string> near_miss(const job_state& job, unsigned rank,
                                     const pending_entry& receive, const pending_entry& message) {
  if (receive.what == role::send || receive.what >= role::lock || receive.now != state::unmatched ||
      communicator_of(receive.context) != receive.context ||
      communicator_of(message.context) != message.context ||
      (receive.peer != pending_entry::any_peer && receive.peer != message.peer))
    return std::nullopt;
  const bool tag_fits = ((receive.bits ^ message.bits) & ~receive.ignore) == 0;
  if (tag_fits == (receive.context == message.context)) return std::nullopt;
  return fmt::format(
      "Near miss: rank {} wants {} from {} on {}, and holds an unmatched message from {} {}. Is "
      "the {} wrong?",
      rank, tag_text(receive), peer_text(job, receive),
      communicator_text(job, rank, receive.context), peer_text(job, message),
      tag_fits ? "on " + communicator_text(job, rank, message.context)
               : "with " + tag_text(message),
      tag_fits ? "communicator" : "tag");
}

/// At most one for each rank, and first for what it waits for.
findings near_misses(const job_state& job) {
  findings found;
  for (unsigned rank = 0; rank < job.ranks.size(); ++rank) {
    const rank_view& view = job.ranks[rank];
    std::vector<pending_entry> receives;
    for (const rank_view::waiter& each : view.waiters)
      receives.insert(receives.end(), each.awaited.begin(), each.awaited.end());
    receives.insert(receives.end(), view.posted.begin(), view.posted.end());
    std::optional<std::string> text;
    for (const pending_entry& receive : receives) {
      for (const pending_entry& message : view.unexpected) {
        if (!text) text = near_miss(job, rank, receive, message);
      }
    }
    if (text) found.push_back(*text);
  }
  return found;
}

findings held_locks(const job_state& job) {
  std::map<std::pair<std::string, rank_set>, rank_set> waiters;
  for_each_awaited(job, [&](unsigned rank, const pending_entry& work) {
    if (work.what == role::lock && !job.holders_of(work).empty())
      waiters[{lock_text(job, rank, work), job.holders_of(work)}].insert(rank);
  });
  findings found;
  for (const auto& [lock, ranks] : waiters) {
    const auto& [name, holders] = lock;
    found.push_back(fmt::format("Lock: {} {} for {}, which {} {}.", ranks_text(ranks),
                                by_number(ranks, "waits", "wait"), name, ranks_text(holders),
                                by_number(holders, "holds", "hold")));
  }
  return found;
}

findings vain_polls(const job_state& job) {
  std::map<std::string, rank_set> pollers;
  for (const unsigned rank : find_deadlock(job, assuming::endless_polls).stuck) {
    for (const rank_view::waiter& each : job.ranks[rank].waiters) {
      if (each.entry.is(waiter_entry::polling)) pollers[call_text(each.entry)].insert(rank);
    }
  }
  findings found;
  for (const auto& [call, ranks] : pollers) {
    found.push_back(
        fmt::format("Polling in vain: {} {} {} again and again, but nothing is on its way, and "
                    "each rank that could send something is stuck too.",
                    ranks_text(ranks), by_number(ranks, "calls", "call"), call));
  }
  return found;
}

findings back_pressure(const job_state& job) {
  std::map<std::pair<unsigned, bool>, rank_set> senders;
  for_each_awaited(job, [&](unsigned rank, const pending_entry& work) {
    if (work.what != role::send || work.now == state::unmatched || !job.is_rank(work.peer)) return;
    if (work.now == state::over_budget || !(job.ranks[rank].active || job.ranks[work.peer].active))
      senders[{work.peer, work.now == state::over_budget}].insert(rank);
  });
  findings found;
  for (const auto& [cause, ranks] : senders) {
    const auto [receiver, over_budget] = cause;
    const rank_view& view = job.ranks[receiver];
    if (view.has_left()) continue;
    const std::string reason =
        over_budget    ? fmt::format(
                             "which has spent its HERALD_UNEXPECTED_BUDGET: {} unmatched "
                             "messages take {}, so sends now wait for their receives",
                             view.unexpected_count, bytes_text(view.budget_used_bytes))
        : view.stopped ? "which is stopped, and so takes nothing from its links"
                       : "which takes nothing from its links";
    found.push_back(fmt::format("Back-pressure: {} {} held up by rank {}, {}.", ranks_text(ranks),
                                by_number(ranks, "is", "are"), receiver, reason));
  }
  return found;
}

std::string cycle_text(const std::vector<unsigned>& cycle) {
  if (cycle.size() == 1) return fmt::format("rank {} waits for itself", cycle.front());
  const bool cut = cycle.size() > max_cycle_shown;
  return fmt::format("{} wait for each other in a cycle: {}{} -> {}",
                     ranks_text({cycle.begin(), cycle.end()}),
                     fmt::join(std::span(cycle).first(cut ? 3 : cycle.size()), " -> "),
                     cut ? fmt::format(" -> ... -> {}", cycle.back()) : "", cycle.front());
}

findings cycles(const job_state& job) {
  const deadlock certain = find_deadlock(job);
  rank_set others = certain.stuck;
  findings found;
  for (const std::vector<unsigned>& cycle : certain.cycles) {
    found.push_back(fmt::format("Deadlock: {}.", cycle_text(cycle)));
    for (const unsigned rank : cycle) others.erase(rank);
  }
  if (!found.empty() && !others.empty())
    found.front() += fmt::format(" Nor can {} ever go on.", ranks_text(others));
  if (!found.empty()) return found;

  const deadlock likely = find_deadlock(job, assuming::idle_threads);
  rank_set threaded = likely.stuck;
  std::erase_if(threaded, [&](unsigned rank) { return !job.ranks[rank].has_free_threads; });
  for (const std::vector<unsigned>& cycle : likely.cycles) {
    found.push_back(fmt::format("Circular wait: {}. Only another thread of {} can end that.",
                                cycle_text(cycle), ranks_text(threaded)));
  }
  return found;
}

/// For a job in which some rank may yet act.
std::string outlook(const job_state& job) {
  std::map<std::string, rank_set> free;
  bool some_wait = false;
  for (unsigned rank = 0; rank < job.ranks.size(); ++rank) {
    const rank_view& view = job.ranks[rank];
    some_wait |= !view.waiters.empty();
    if (view.stopped) {
      free["stopped"].insert(rank);
    } else if (view.state == presence::silent) {
      free["out of reach"].insert(rank);
    } else if (view.state == presence::starting) {
      free["waiting for the rest to join"].insert(rank);
    } else if (view.state == presence::running && view.waiters.empty()) {
      free[view.active ? "passing messages" : "outside Herald"].insert(rank);
    }
  }
  std::vector<std::string> parts;
  parts.reserve(free.size());
  for (const auto& [doing, ranks] : free)
    parts.push_back(
        fmt::format("{} {} {}", ranks_text(ranks), by_number(ranks, "is", "are"), doing));
  if (parts.empty())
    return some_wait ? "No fault found: these waits may yet end." : "No fault found.";
  return fmt::format("No fault found: {}.", fmt::join(parts, ", and "));
}

} // namespace

std::vector<std::string> diagnose(const job_state& job) {
  findings all;
  for (const auto find : {absences, near_misses, back_pressure, incomplete_collectives, held_locks,
                          cycles, vain_polls, stalled_callers, slow_handlers, waiting_calls}) {
    findings some = find(job);
    if (some.size() > max_findings_of_a_kind) {
      some[max_findings_of_a_kind - 1] =
          fmt::format("({} more like that.)", some.size() - max_findings_of_a_kind + 1);
      some.resize(max_findings_of_a_kind);
    }
    all.insert(all.end(), some.begin(), some.end());
  }
  if (all.empty()) all.push_back(outlook(job));
  return all;
}

} // namespace herald::watch
