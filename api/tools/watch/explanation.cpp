#include "api/tools/watch/explanation.hpp"

#include <algorithm>
#include <thread>

#include <fmt/core.h>

#include "api/tools/watch/activity.hpp"
#include "api/tools/watch/diagnosis.hpp"
#include "api/tools/watch/selection.hpp"
#include "api/tools/watch/stack_tree.hpp"
#include "memory/encoding/text.hpp"

namespace herald::watch {
namespace {

constexpr std::chrono::milliseconds time_between_looks(200);

constexpr std::chrono::milliseconds least_stuck_time(500);

/// A job that has only just come to a halt gets one more look.
job_state observe(const actors::identity& member, job_sample& last) {
  for (int looks = 2;; ++looks) {
    std::this_thread::sleep_for(time_between_looks);
    job_sample next = sample_job(member, &last);
    job_state job = compare_samples(last, next);
    last = std::move(next);
    if (looks == 3 || std::ranges::none_of(job.ranks, &rank_view::active)) return job;
  }
}

/// A server that waits for calls is idle, and not stuck.
bool has_long_wait(const job_sample& sample) {
  for (const auto& [rank, status] : sample.seen) {
    for (const waiter_entry& each : status.runtime.waiters()) {
      const bool is_long =
          each.is(waiter_entry::polling) || status.runtime.since(each.since_ns) >= least_stuck_time;
      if (is_long && (each.serial != 0 || each.awaited_count != 0)) return true;
    }
  }
  return false;
}

std::string explain_job(const actors::identity& member, occasion when) {
  job_sample last = sample_job(member);
  if (when == occasion::if_stuck && !has_long_wait(last)) return {};
  job_state job = observe(member, last);
  if (when == occasion::if_stuck && (!has_long_wait(last) || !last.gone.empty() ||
                                     std::ranges::any_of(job.ranks, &rank_view::active)))
    return {};
  if (job.hosts.empty()) return "The job has ended.\n";
  const std::vector<rank_stacks> stacks = sample_stacks(member.job, last);
  for (const rank_stacks& each : stacks) {
    if (job.is_rank(each.rank)) job.ranks[each.rank].variables = each.variables;
  }
  std::string text = fmt::format(
      "{}: {} rank{} on {} host{}\n\n{}\n{}\n", memory::printable(job.program), job.ranks.size(),
      job.ranks.size() == 1 ? "" : "s", job.hosts.size(), job.hosts.size() == 1 ? "" : "s",
      activity_text(job), stack_tree_text(job, stacks));
  for (const std::string& line : diagnose(job)) text += line + '\n';
  return text;
}

} // namespace

bool reaches_first_rank(pid_t process) {
  return sample_job(select(process, extent::its_job).front().who).seen.contains(0);
}

std::string explain(pid_t process, occasion when) {
  std::string text;
  std::set<std::string> explained;
  for (const snapshot& each : select(process, extent::its_job)) {
    if (!explained.insert(each.who.job).second) continue;
    const std::string more = explain_job(each.who, when);
    text += (text.empty() || more.empty() ? "" : "\n") + more;
  }
  return text;
}

} // namespace herald::watch
