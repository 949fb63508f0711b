#include "api/tools/watch/deadlock.hpp"

#include <algorithm>

namespace herald::watch {
namespace {

using state = pending_entry::state;
using graph = std::map<unsigned, rank_set>;

class deadlock_finder {
public:
  deadlock_finder(const job_state& job, assuming premise) : job_(job), premise_(premise) {
    for (unsigned rank = 0; rank < job.ranks.size(); ++rank) {
      const rank_view& view = job.ranks[rank];
      if ((view.still || (view.only_polls && premise == assuming::endless_polls)) &&
          !view.waiters.empty() && (premise != assuming::nothing || !view.has_free_threads))
        add_suspect(rank);
    }
    for (bool released = true; released;) {
      released = false;
      for (auto next = suspects_.begin(); next != suspects_.end();) {
        const bool stuck =
            std::ranges::all_of(next->second, [&](const wait& each) { return is_stuck(each); });
        released |= !stuck;
        next = stuck ? std::next(next) : suspects_.erase(next);
      }
    }
  }

  /// From each rank that is stuck to those that it waits for in vain. In a collective that is a
  /// rank which has not entered it, since the algorithm's own peers mean nothing to the program.
  graph waits_for() const {
    graph edges;
    std::map<std::pair<std::uint64_t, std::uint64_t>, rank_set> absentees;
    for (const auto& [rank, waits] : suspects_) {
      rank_set& targets = edges[rank];
      for (const wait& each : waits) {
        const waiter_entry& entry = *each.entry;
        if (entry.serial != 0 &&
            entry.collective.what != actors::collective_signature::kind::neighbours) {
          const auto [known, is_new] = absentees.try_emplace({entry.context, entry.serial});
          if (is_new) known->second = first_suspect_of(job_.missing_from(entry));
          targets.insert(known->second.begin(), known->second.end());
          continue;
        }
        for (const need& one : each.needs) {
          if (is_stuck(one)) targets.insert(one.partners.begin(), one.partners.end());
        }
      }
    }
    return edges;
  }

private:
  /// An operation, and the ranks whose programs would have to act for it to end.
  struct need {
    rank_set partners; ///< Empty if it may end without them.
    bool is_collective;
  };

  struct wait {
    const waiter_entry* entry;
    std::vector<need> needs;
  };

  void add_suspect(unsigned rank) {
    std::vector<wait>& waits = suspects_[rank];
    for (const rank_view::waiter& waiter : job_.ranks[rank].waiters) {
      wait& added = waits.emplace_back(wait{&waiter.entry, {}});
      for (const pending_entry& work : waiter.awaited) {
        if (work.what != pending_entry::role::lock) {
          added.needs.push_back({partners_needed(rank, work), is_collective(work)});
        } else if (job_.is_rank(work.peer) && !job_.ranks[work.peer].stopped) {
          for (const unsigned holder : job_.holders_of(work))
            added.needs.push_back({{holder}, false});
        }
      }
    }
  }

  rank_set first_suspect_of(const rank_set& ranks) const {
    const auto found =
        std::ranges::find_if(ranks, [&](unsigned rank) { return suspects_.contains(rank); });
    return found != ranks.end() ? rank_set{*found} : rank_set{};
  }

  rank_set partners_needed(unsigned rank, const pending_entry& work) const {
    if (work.now != state::unmatched && work.now != state::over_budget) return {};
    rank_set partners = job_.partners_of(rank, work);
    const auto may_end_it = [&](unsigned partner) {
      const rank_view& other = job_.ranks[partner];
      return job_.may_have_sent(partner, rank) ||
             (!other.has_left() && job_.in_flight(rank, partner)) ||
             (is_collective(work) && other.has_background_collectives);
    };
    if (work.peer == pending_entry::any_peer && job_.in_flight(rank, rank)) return {};
    return std::ranges::any_of(partners, may_end_it) ? rank_set{} : partners;
  }

  bool is_stuck(const need& one) const {
    return !one.partners.empty() && std::ranges::all_of(one.partners, [&](unsigned partner) {
      return suspects_.contains(partner) || job_.ranks[partner].has_left();
    });
  }

  bool is_stuck(const wait& each) const {
    const waiter_entry& entry = *each.entry;
    if (entry.is(waiter_entry::timed) || each.needs.empty() ||
        (entry.is(waiter_entry::polling) && premise_ != assuming::endless_polls))
      return false;
    if (entry.is(waiter_entry::any)) {
      return !entry.is(waiter_entry::partial) &&
             std::ranges::all_of(each.needs, [&](const need& one) { return is_stuck(one); });
    }
    // A collective that can go on would help its other ranks, even if this one waits for more.
    return std::ranges::any_of(each.needs, [&](const need& one) {
      return is_stuck(one) && (entry.serial == 0 || one.is_collective);
    });
  }

  const job_state& job_;
  const assuming premise_;
  std::map<unsigned, std::vector<wait>> suspects_;
};

/// A depth-first search, which drops each rank once it has been shown in a cycle or leads to none.
std::vector<std::vector<unsigned>> cycles_in(graph edges) {
  std::vector<std::vector<unsigned>> cycles;
  std::vector<unsigned> path;
  while (!edges.empty()) {
    if (path.empty()) path.push_back(edges.begin()->first);
    rank_set& targets = edges.at(path.back());
    if (targets.empty()) {
      edges.erase(path.back());
      path.pop_back();
      continue;
    }
    const unsigned next = targets.extract(targets.begin()).value();
    if (!edges.contains(next)) continue;
    const auto start = std::ranges::find(path, next);
    if (start == path.end()) {
      path.push_back(next);
      continue;
    }
    std::vector<unsigned>& cycle = cycles.emplace_back(start, path.end());
    for (const unsigned rank : cycle) edges.erase(rank);
    std::ranges::rotate(cycle, std::ranges::min_element(cycle));
    path.erase(start, path.end());
  }
  return cycles;
}

} // namespace

deadlock find_deadlock(const job_state& job, assuming premise) {
  graph edges = deadlock_finder(job, premise).waits_for();
  deadlock found;
  for (const auto& [rank, targets] : edges) found.stuck.insert(rank);
  found.cycles = cycles_in(std::move(edges));
  return found;
}

} // namespace herald::watch
