#pragma once

#include <map>

#include "api/tools/mpiexec/job_control.hpp"

namespace herald::launcher {

/// The ranks of a job that another launcher runs, as their supervisors report them.
class remote_world {
public:
  remote_world(unsigned size, job_control& control) : size_(size), control_(control) {}

  void take(unsigned number, const transport::pmi::line& report);

  bool any_started() const { return started_ != 0; }
  bool all_started() const { return started_ == size_; }
  bool all_joined() const { return joined_ == size_; }
  bool all_done() const { return done_ == size_; }

  /// True if those that are not done may have died with their supervisors.
  bool all_done_or_lost() const { return done_or_lost_ == size_; }

  /// True if a supervisor awaits `release_signal`.
  bool any_waits() const { return any_waits_; }
  bool first_is_done() const { return ranks_.contains(0) && ranks_.at(0).is_done; }

  const std::string& slurm_step() const { return step_; }

private:
  struct rank {
    pmi_server::rank_state said;
    unsigned joins = 0;
    bool was_signalled = false;
    bool has_exited = false;
    bool is_lost = false;
    bool is_done = false;
  };

  void note_join(rank& joiner);
  void note_loss(rank& witness, std::optional<int> peer);
  void note_exit(unsigned number, const transport::pmi::line& report);
  void check_first_to_leave();
  std::optional<job_failure> place_in_time(std::optional<job_failure> failure, unsigned number);

  const unsigned size_;
  job_control& control_;
  std::map<unsigned, rank> ranks_;
  std::string step_;
  unsigned started_ = 0;
  unsigned joined_ = 0;   ///< Those that have joined at least once.
  unsigned finished_ = 0; ///< Those that have finalized or exited.
  unsigned done_ = 0;
  unsigned done_or_lost_ = 0;
  bool any_waits_ = false;
  unsigned most_joins_ = 0;
  std::optional<unsigned> least_joined_; ///< Among those that have exited.
  std::optional<unsigned> first_lost_;   ///< By the reports' arrival, since hosts' clocks differ.
};

} // namespace herald::launcher
