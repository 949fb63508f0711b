#pragma once

#include "api/tools/mpiexec/job_failure.hpp"
#include "api/tools/mpiexec/job_request.hpp"
#include "api/tools/mpiexec/output.hpp"
#include "api/tools/watch/explanation.hpp"

namespace herald::launcher {

inline constexpr int timeout_status = 124;

/// What `job_control` does to a job, on this host or through another launcher.
class controlled_job {
public:
  /// Passes on a signal that asks the ranks to end.
  virtual void interrupt(int signal) = 0;
  virtual void kill() = 0;

  /// Finds the ranks that are failing but have not exited yet, so that their failures can be marked
  /// `was_under_way`. Returns true if one is writing a core dump.
  virtual bool note_failing_ranks() { return false; }

  /// True if SIGTERM is known to have no effect.
  virtual bool ignores_termination() const { return false; }

  /// Says what the ranks are waiting for.
  virtual void explain(watch::occasion /*when*/) {}

protected:
  ~controlled_job() = default;
};

/// Decides when and why a job ends: at a rank's failure, a signal or the timeout.
class job_control {
public:
  /// `lag` is how long it may take to reach the ranks, and to hear from them.
  job_control(const job_request& request, controlled_job& job, output& messages,
              clock::duration lag = {});

  /// Notes that a rank has exited, with its failure if it has failed.
  void note_exit(const std::optional<job_failure>& failure, bool has_joined);

  /// Ends the job, even one that is to keep going.
  void fail(const job_failure& failure);

  void note_all_finalized();

  /// Takes a signal that asks the job to end. `sender` is 0 for a terminal.
  void note_signal(int number, pid_t sender);

  /// The same for one that has reached the ranks some other way.
  void note_signal_to_ranks(int number);

  /// Ends a spawned job if the rank that has started this mpiexec fails.
  void join(round& next);

  void keep_deadlines();
  clock::time_point next_deadline() const {
    return std::min({timeout_at_, terminate_at_, kill_at_});
  }

  /// Says why the job has failed, if it has.
  void announce();

  /// Waits for the reader of the output, but not for long if the job was told to end.
  clock::time_point output_deadline();

  std::optional<int> status() const;

  /// The signal with which the ranks were asked to end, or 0.
  int interruption() const { return interruption_; }
  clock::time_point kill_time() const { return kill_time_; }
  clock::time_point timeout() const { return timeout_at_; }

  /// True after a signal or the timeout.
  bool was_told_to_end() const { return was_told_to_end_; }

  /// True after a second signal.
  bool is_forced() const { return is_forced_; }

private:
  void record(const job_failure& failure);
  void begin_interruption(int signal, clock::duration grace);
  bool is_repetition(int number, pid_t sender);

  controlled_job& job_;
  output& messages_;
  const bool keeps_going_;
  const bool is_spawned_;
  const clock::duration grace_;
  const clock::duration lag_;
  std::optional<job_failure> failure_;
  std::optional<int> first_death_; ///< Its status, if the job has gone on.
  bool has_survivor_ = false;
  int interruption_ = 0;
  bool was_told_to_end_ = false;
  bool is_forced_ = false;
  int signals_ = 0;
  clock::time_point signalled_at_;
  clock::time_point timeout_at_ = never;
  clock::time_point finalize_by_ = never;
  clock::time_point terminate_at_ = never;
  clock::time_point kill_at_ = never;
  clock::time_point kill_time_ = never;  ///< `kill_at_`, but it stays once it has passed.
  clock::time_point give_up_at_ = never; ///< On output that nobody reads.
};

} // namespace herald::launcher
