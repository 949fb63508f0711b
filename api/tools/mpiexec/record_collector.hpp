#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

#include "actors/metrics/snapshot.hpp"
#include "api/tools/mpiexec/job_request.hpp"
#include "api/tools/watch/explanation.hpp"
#include "api/tools/watch/profile.hpp"

namespace herald::launcher {

/// Does what `--report` and `--trace` ask. The ranks leave their records in a folder that lives as
/// long as this does.
class record_collector {
public:
  /// Tells the ranks, through the environment that they inherit. Throws if the trace or the folder
  /// cannot be made, so that this is known before the job has run.
  record_collector(const job_request& request, bool is_local);
  record_collector(const record_collector&) = delete;
  record_collector& operator=(const record_collector&) = delete;
  ~record_collector();

  bool is_wanted() const { return !folder_.empty(); }

  /// Reads the counters of the ranks on this host, which are about to be ended.
  void last_look();

  /// Writes the trace, and returns what there is to say. Throws if it cannot be written.
  std::string finish();

private:
  std::string report() const;
  std::string write_trace(const watch::job_profile& calls);
  std::string absentees(const std::vector<bool>& present, const char* what) const;

  const bool wants_report_;
  const bool is_local_;
  const std::string trace_path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> trace_{nullptr, std::fclose};
  unsigned size_ = 0;
  std::filesystem::path folder_;
  std::vector<actors::snapshot> last_look_;
  std::optional<std::chrono::system_clock::time_point> cut_off_;
};

/// A stand-in speaks only if rank 0 is not there to.
enum class speaker { first, stand_in };

/// What `herald why` says about the job that a process has started, or nothing if it has no ranks
/// that run Herald.
std::string explanation_of(pid_t process, watch::occasion when, speaker role = speaker::first);

} // namespace herald::launcher
