#include "api/tools/watch/stack_tree.hpp"

#include <fmt/core.h>

#include "memory/encoding/text.hpp"

namespace herald::watch {
namespace {

constexpr std::size_t max_processes_shown = 8;
constexpr std::size_t max_branches_shown = 12;

/// Such as `ranks 0-2 (a: pid 71, 72; b: pid 94)`, in the order of the ranks.
std::string ranks_and_processes(const job_state& job, const rank_set& ranks) {
  std::string text;
  const std::string* host = nullptr;
  std::size_t shown = 0;
  for (const unsigned rank : ranks) {
    if (shown++ == max_processes_shown) break;
    const rank_view& view = job.ranks[rank];
    text +=
        host != nullptr && *host == view.host
            ? ", "
            : fmt::format("{}{}: pid ", host != nullptr ? "; " : "", memory::printable(view.host));
    text += std::to_string(view.pid);
    host = &view.host;
  }
  return fmt::format("{} ({}{})", ranks_text(ranks), text,
                     shown > max_processes_shown ? ", ..." : "");
}

struct frame_node {
  void add(unsigned rank, const std::vector<std::string>& frames) {
    frame_node* node = this;
    for (const std::string& each : frames) (node = &node->callees[each])->ranks.insert(rank);
  }

  rank_set ranks;
  std::map<std::string, frame_node> callees;
};

/// The smallest groups come first, since the odd rank out is the likeliest cause.
std::string branches_text(const job_state& job, const frame_node& caller, std::size_t indent) {
  std::vector<const decltype(caller.callees)::value_type*> branches;
  branches.reserve(caller.callees.size());
  for (const auto& each : caller.callees) branches.push_back(&each);
  std::ranges::stable_sort(branches, {}, [](const auto* each) {
    return std::pair(each->second.ranks.size(), *each->second.ranks.begin());
  });
  std::string text;
  const auto line = [](std::size_t depth, const std::string& words) {
    return std::string(depth, ' ') + words + '\n';
  };
  for (const auto* branch :
       std::span(branches).first(std::min(branches.size(), max_branches_shown))) {
    const rank_set& ranks = branch->second.ranks;
    std::string frames = line(indent + 2, branch->first);
    while (branch->second.callees.size() == 1 &&
           branch->second.callees.begin()->second.ranks == ranks) {
      branch = &*branch->second.callees.begin();
      frames += line(indent + 2, branch->first);
    }
    rank_set going_on;
    for (const auto& [frame, callee] : branch->second.callees)
      going_on.insert(callee.ranks.begin(), callee.ranks.end());
    text += line(indent, going_on == ranks ? ranks_text(ranks) : ranks_and_processes(job, ranks)) +
            frames + branches_text(job, branch->second, indent + 2);
  }
  if (branches.size() <= max_branches_shown) return text;
  return text +
         line(indent, fmt::format("({} more branches)", branches.size() - max_branches_shown));
}

} // namespace

std::string stack_tree_text(const job_state& job, const std::vector<rank_stacks>& stacks) {
  frame_node root;
  std::map<std::string, rank_set> troubles;
  rank_set answered;
  for (const auto& [rank, trouble, threads, variables] : stacks) {
    if (!job.is_rank(rank) || job.ranks[rank].pid == 0) continue;
    answered.insert(rank);
    for (const std::vector<std::string>& frames : threads) root.add(rank, frames);
    if (!trouble.empty() || threads.empty())
      troubles[trouble.empty() ? "it cannot be unwound" : trouble].insert(rank);
  }
  for (unsigned rank = 0; rank < job.ranks.size(); ++rank) {
    if (job.ranks[rank].pid != 0 && !answered.contains(rank))
      troubles["it has ended, or `herald` could not be run on its host"].insert(rank);
  }
  std::string text = "Stacks, outermost call first:\n" + branches_text(job, root, 2);
  for (const auto& [trouble, ranks] : troubles)
    text += fmt::format("  {}\n    no stack: {}\n", ranks_and_processes(job, ranks), trouble);
  return text;
}

} // namespace herald::watch
