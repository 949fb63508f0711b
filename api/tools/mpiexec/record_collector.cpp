#include "api/tools/mpiexec/record_collector.hpp"

#include <cstdlib>

#include <fmt/core.h>

#include "actors/metrics/trace_file.hpp"
#include "api/tools/mpiexec/pmi_server.hpp"
#include "api/tools/watch/formatting.hpp"
#include "api/tools/watch/selection.hpp"
#include "api/tools/watch/summary.hpp"
#include "api/tools/watch/timeline.hpp"

namespace herald::launcher {

namespace fs = std::filesystem;

record_collector::record_collector(const job_request& request, bool is_local)
    : wants_report_(request.report), is_local_(is_local), trace_path_(request.trace_path) {
  ::unsetenv(actors::records_variable); // This launcher may be the child of another's rank.
  ::unsetenv(actors::tracing_variable);
  if (request.traces_internals && trace_path_.empty())
    throw usage_error("--trace-internals needs --trace FILE");
  if (!wants_report_ && trace_path_.empty()) return;
  size_ = request.ranks();
  if (!trace_path_.empty()) {
    trace_.reset(std::fopen(trace_path_.c_str(), "we"));
    memory::checked(trace_ ? 0 : -1, ("cannot write " + trace_path_).c_str());
    ::setenv(actors::tracing_variable, request.traces_internals ? "internals" : "1", 1);
  }
  // The hosts of a cluster share their users' working folders, and not their temporary ones.
  const fs::path parent = is_local ? fs::absolute(fs::temp_directory_path()) : fs::current_path();
  std::string name = parent / ".herald-records-XXXXXX";
  memory::checked(::mkdtemp(name.data()) != nullptr ? 0 : -1,
                  ("cannot make a folder for the ranks' records in " + parent.string()).c_str());
  folder_ = name;
  ::setenv(actors::records_variable, name.c_str(), 1);
}

record_collector::~record_collector() {
  std::error_code ignored;
  if (is_wanted()) fs::remove_all(folder_, ignored);
}

void record_collector::last_look() {
  if (!cut_off_) cut_off_ = std::chrono::system_clock::now();
  if (!wants_report_ || !last_look_.empty()) return;
  try {
    last_look_ = watch::select(::getpid(), watch::extent::its_job);
    std::erase_if(last_look_, [](const actors::snapshot& each) {
      return each.who.job.find(spawned_mark) != std::string::npos;
    });
  } catch (const std::runtime_error&) {
    // None is left.
  }
}

std::string record_collector::finish() {
  if (!is_wanted()) return {};
  const watch::job_profile calls(folder_, cut_off_.value_or(std::chrono::system_clock::now()));
  return (wants_report_ ? calls.text() + report() : "") + (trace_ ? write_trace(calls) : "");
}

std::string record_collector::report() const {
  std::vector<actors::snapshot> runtimes = actors::pages_in(folder_);
  std::set<std::pair<std::string, unsigned>> ended;
  for (const actors::snapshot& each : runtimes) ended.emplace(each.who.job, each.who.rank);
  for (const actors::snapshot& each : last_look_) {
    if (!ended.contains({each.who.job, each.who.rank})) runtimes.push_back(each);
  }
  std::vector<bool> present(size_);
  for (const actors::snapshot& each : runtimes) {
    if (each.who.rank < size_) present[each.who.rank] = true;
  }
  return (runtimes.empty() ? "" : watch::summary_text(runtimes)) + absentees(present, "report");
}

std::string record_collector::write_trace(const watch::job_profile& calls) {
  const std::vector<actors::stored_records> traces =
      actors::records_in(folder_, actors::trace_file::extension);
  try {
    watch::write_timeline(trace_.get(), traces, calls);
  } catch (const std::system_error& failure) {
    throw std::system_error(failure.code(), "cannot write " + trace_path_);
  }
  std::vector<bool> present(size_);
  watch::rank_set cut_short;
  for (const actors::stored_records& each : traces) {
    if (each.head.rank >= size_) continue;
    present[each.head.rank] = true;
    if (each.is_cut_short()) cut_short.insert(static_cast<unsigned>(each.head.rank));
  }
  if (cut_short.empty()) return absentees(present, "trace");
  return absentees(present, "trace") +
         fmt::format("mpiexec: the trace of {} ends early, at HERALD_TRACE_LIMIT or a full disk\n",
                     watch::ranks_text(cut_short));
}

std::string record_collector::absentees(const std::vector<bool>& present, const char* what) const {
  watch::rank_set absent;
  for (unsigned rank = 0; rank < size_; ++rank) {
    if (!present[rank]) absent.insert(rank);
  }
  if (absent.empty()) return {};
  return fmt::format("mpiexec: the {} lacks {}, which left no record{}\n", what,
                     watch::ranks_text(absent),
                     is_local_ ? "" : "; do all hosts share the working folder?");
}

std::string explanation_of(pid_t process, watch::occasion when, speaker role) {
  try {
    return role == speaker::stand_in && watch::reaches_first_rank(process)
               ? ""
               : watch::explain(process, when);
  } catch (const std::runtime_error&) {
    return {};
  }
}

} // namespace herald::launcher
