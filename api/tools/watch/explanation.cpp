#include "api/tools/watch/explanation.hpp"

#include <algorithm>
#include <thread>

#include <fmt/core.h>

#include "api/tools/watch/activity.hpp"
#include "api/tools/watch/diagnosis.hpp"
#include "api/tools/watch/selection.hpp"
#include "memory/encoding/text.hpp"

namespace herald::watch {
namespace {

constexpr std::chrono::milliseconds time_between_looks(200);

/// A job that has only just come to a halt gets one more look.
job_state observe(const actors::identity& member) {
  job_sample last = sample_job(member);
  for (int looks = 2;; ++looks) {
    std::this_thread::sleep_for(time_between_looks);
    job_sample next = sample_job(member, &last);
    job_state job = compare_samples(last, next);
    if (looks == 3 || std::ranges::none_of(job.ranks, &rank_view::active)) return job;
    last = std::move(next);
  }
}

std::string explain_job(const actors::identity& member) {
  const job_state job = observe(member);
  if (job.hosts.empty()) return "The job has ended.\n";
  std::string text =
      fmt::format("{}: {} rank{} on {} host{}\n\n{}\n", memory::printable(job.program),
                  job.ranks.size(), job.ranks.size() == 1 ? "" : "s", job.hosts.size(),
                  job.hosts.size() == 1 ? "" : "s", activity_text(job));
  for (const std::string& line : diagnose(job)) text += line + '\n';
  return text;
}

} // namespace

bool reaches_first_rank(pid_t process) {
  return sample_job(select(process, extent::its_job).front().who).seen.contains(0);
}

std::string explain(pid_t process) {
  std::string text;
  std::set<std::string> explained;
  for (const snapshot& each : select(process, extent::its_job)) {
    if (explained.insert(each.who.job).second)
      text += (text.empty() ? "" : "\n") + explain_job(each.who);
  }
  return text;
}

} // namespace herald::watch
