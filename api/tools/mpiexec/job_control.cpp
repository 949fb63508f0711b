#include "api/tools/mpiexec/job_control.hpp"

#include <csignal>

#include "api/tools/mpiexec/spawner_link.hpp"

namespace herald::launcher {
namespace {

using namespace std::chrono_literals;

/// How long ranks have to finalize, or to end, once another has failed.
constexpr clock::duration grace_after_failure = 2s;

/// How long the cause of a rank's failure may take to show, when that rank blames a peer. If it is
/// known which rank was lost first, that one's exit is waited for: it may be in a wrapper script.
constexpr clock::duration blame_delay = 250ms;
constexpr clock::duration lost_rank_delay = 2s;

/// Of failures that come together, the one with the highest weight is reported as the cause of the
/// others.
int weight_of(const job_failure& failure) {
  if (failure.secondary) return 0;
  return failure.is_crash && failure.was_under_way ? 2 : 1;
}

} // namespace

job_control::job_control(const job_request& request, controlled_job& job, output& messages,
                         clock::duration lag)
    : job_(job),
      messages_(messages),
      keeps_going_(request.keep_going),
      is_spawned_(request.is_spawned),
      grace_(std::chrono::duration_cast<clock::duration>(request.grace)),
      lag_(lag) {
  if (request.timeout)
    timeout_at_ =
        clock::now() + std::chrono::duration_cast<clock::duration>(*request.timeout) + lag;
}

/// Nobody can go on without a rank that has never joined.
void job_control::note_exit(const std::optional<job_failure>& failure, bool has_joined) {
  if (!failure && !has_joined && is_spawned_) {
    fail({1, "a spawned rank exited without calling MPI_Init, which its parents wait for"});
  } else if (!failure) {
    has_survivor_ = true;
  } else if (!keeps_going_ || !has_joined || interruption_ != 0) {
    fail(*failure);
  } else if (failure->after_finalize) {
    record(*failure);
  } else {
    messages_.say("mpiexec: " + failure->message);
    if (!first_death_) first_death_ = failure->status;
  }
}

void job_control::fail(const job_failure& failure) {
  record(failure);
  if (interruption_ != 0) return;
  const clock::time_point now = clock::now();
  if (failure.after_finalize) { // Ranks that finalize too may still have results to write.
    finalize_by_ = std::min(finalize_by_, now + grace_after_failure + lag_);
    terminate_at_ = std::min(terminate_at_, finalize_by_);
  } else if (failure.secondary) {
    terminate_at_ = std::min(terminate_at_,
                             now + (failure.awaits_cause ? lost_rank_delay + lag_ : blame_delay));
  } else {
    terminate_at_ = now;
  }
}

/// A rank that fails only after the launcher has signalled it is not the cause.
void job_control::record(const job_failure& failure) {
  if (!failure_) {
    failure_ = failure;
    job_.note_failing_ranks();
  } else if ((interruption_ == 0 || failure.was_under_way) &&
             weight_of(failure) > weight_of(*failure_)) {
    failure_ = failure;
  }
}

void job_control::note_all_finalized() {
  if (terminate_at_ == finalize_by_) terminate_at_ = never;
}

/// `timeout` signals its child, and then the process group that it leads.
bool job_control::is_repetition(int number, pid_t sender) {
  return signals_ == 1 && number == interruption_ && sender != 0 && sender == ::getpgrp() &&
         clock::now() < signalled_at_ + 100ms;
}

void job_control::note_signal(int number, pid_t sender) {
  if (is_repetition(number, sender)) return;
  // A scheduler's time limit is the last chance to see why a job is stuck.
  if (number == SIGTERM && signals_ == 0 && !failure_) job_.explain(watch::occasion::if_stuck);
  signalled_at_ = clock::now();
  if (++signals_ > 1) {
    is_forced_ = true;
    kill_time_ = kill_at_ = signalled_at_;
    give_up_at_ = std::min(give_up_at_, signalled_at_ + 1s);
    return;
  }
  const bool have_heard = interruption_ == number; // A batch system signals every process.
  note_signal_to_ranks(number);
  if (!have_heard) job_.interrupt(number);
}

void job_control::note_signal_to_ranks(int number) {
  was_told_to_end_ = true;
  record({128 + number, "the job was ended by " + signal_name(number)});
  if (interruption_ == 0) begin_interruption(number, grace_);
}

/// Killing a rank would cut its core dump short.
void job_control::begin_interruption(int signal, clock::duration grace) {
  interruption_ = signal;
  terminate_at_ = never;
  kill_time_ = kill_at_ = clock::now() + (job_.note_failing_ranks() ? grace_ : grace);
}

void job_control::join(round& next) {
  watch_spawner(next, [this] {
    if (!keeps_going_) fail({1, "the process that spawned this job has failed"});
  });
}

void job_control::keep_deadlines() {
  const clock::duration brief = std::min(grace_, grace_after_failure + lag_);
  const bool has_timed_out = clock::now() >= timeout_at_;
  if (has_timed_out) {
    timeout_at_ = never;
    was_told_to_end_ = true;
    if (!failure_) job_.explain(watch::occasion::asked);
    fail({timeout_status, "the job was ended by its timeout"});
  }
  if (clock::now() >= terminate_at_) {
    begin_interruption(SIGTERM, has_timed_out && !job_.ignores_termination() ? grace_ : brief);
    job_.interrupt(SIGTERM);
  }
  if (clock::now() >= kill_at_) {
    kill_at_ = never;
    job_.kill();
  }
}

void job_control::announce() {
  if (first_death_ && !has_survivor_ && !failure_)
    failure_ = {*first_death_, "no rank has survived"};
  if (failure_ && !tell_spawner_of_failure(failure_->message))
    messages_.say("mpiexec: " + failure_->message);
}

clock::time_point job_control::output_deadline() {
  if (was_told_to_end_) give_up_at_ = std::min(give_up_at_, clock::now() + 3s);
  return std::min(timeout_at_, give_up_at_);
}

std::optional<int> job_control::status() const {
  return failure_ ? std::optional(failure_->status) : std::nullopt;
}

} // namespace herald::launcher
