#include "api/tools/watch/collective_findings.hpp"

#include <fmt/format.h>

#include "api/tools/watch/activity.hpp"
#include "api/tools/watch/deadlock.hpp"

namespace herald::watch {
namespace {

/// The ranks that wait for one collective.
struct collective_waiters {
  void add(unsigned rank, const rank_view::waiter& waiter) {
    if (ranks.empty()) first = waiter.entry;
    ranks.insert(rank);
    differ |= !first.collective.is_same_call(waiter.entry.collective);
    by_call[call_text(waiter.entry)].insert(rank);
    by_arguments[collective_text(waiter.entry)].insert(rank);
    for (const pending_entry& work : waiter.awaited) {
      if (is_collective(work)) awaited.insert(work.peer);
    }
  }

  std::string text(const char* joint, bool with_arguments) const {
    std::vector<std::string> parts;
    for (const auto& [call, some] : with_arguments ? by_arguments : by_call)
      parts.push_back(
          fmt::format("{} {} in {}", ranks_text(some), by_number(some, "waits", "wait"), call));
    return fmt::format("{}", fmt::join(parts, joint));
  }

  waiter_entry first{};
  bool differ = false; ///< Calls that differ in name only, such as a wait and a test, do not.
  rank_set ranks;
  std::map<std::string, rank_set> by_call;
  std::map<std::string, rank_set> by_arguments;
  rank_set awaited;
};

} // namespace

std::vector<std::string> incomplete_collectives(const job_state& job) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, collective_waiters> collectives;
  for (unsigned rank = 0; rank < job.ranks.size(); ++rank) {
    for (const rank_view::waiter& each : job.ranks[rank].waiters) {
      if (each.entry.serial != 0)
        collectives[{each.entry.context, each.entry.serial}].add(rank, each);
    }
  }
  const rank_set stuck =
      std::ranges::none_of(job.ranks, &rank_view::has_left) ? find_deadlock(job).stuck : rank_set();
  std::vector<std::string> found;
  for (const auto& [which, waiters] : collectives) {
    const collective_waiters& present = waiters;
    rank_set missing = job.missing_from(present.first);
    // Other collectives need all ranks sooner or later, but this one never needs a stranger.
    if (!present.differ &&
        present.first.collective.what == actors::collective_signature::kind::neighbours)
      std::erase_if(missing, [&](unsigned rank) { return !present.awaited.contains(rank); });
    const std::string where =
        fmt::format("collective {} on {}", which.second,
                    communicator_text(job, *present.ranks.begin(), which.first));
    if (!missing.empty()) {
      found.push_back(fmt::format("Missing from a collective: {} {} not entered {}, where {}.",
                                  ranks_text(missing), by_number(missing, "has", "have"), where,
                                  present.text(", and ", present.differ)));
    } else if (present.differ) {
      found.push_back(
          fmt::format("Different calls: for {}, {}.", where, present.text(", but ", true)));
    } else if (std::ranges::includes(stuck, present.ranks)) {
      found.push_back(
          fmt::format("Stuck collective: all ranks have entered {}, yet {}. Do their counts agree?",
                      where, present.text(", and ", true)));
    }
  }
  return found;
}

} // namespace herald::watch
