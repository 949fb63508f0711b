#include "api/tools/mpiexec/remote_world.hpp"

#include <csignal>

#include <fmt/core.h>

namespace herald::launcher {

void remote_world::take(unsigned number, const transport::pmi::line& report) {
  if (number >= size_) return;
  rank& sender = ranks_[number];
  const auto has_finished = [&] { return sender.said.finalized || sender.has_exited; };
  if (has_finished()) --finished_;
  const std::string_view command = report.command();
  if (command == "start") {
    ++started_;
    step_ = report.find("step").value_or("");
  } else if (command == "init") {
    note_join(sender);
  } else if (command == "finalize") {
    sender.said.finalized = true;
  } else if (command == "herald_lost") {
    note_loss(sender, report.integer("peer"));
  } else if (command == "abort") {
    sender.said.abort_status = report.integer("exitcode").value_or(1);
    sender.said.abort_caused_by_peer = report.find("cause") == "peer";
    if (const auto failure =
            place_in_time(failure_from_pmi(sender.said, fmt::format("rank {}", number)), number))
      control_.fail(*failure);
  } else if (command == "signal") {
    sender.was_signalled = true;
    if (control_.interruption() == 0)
      control_.note_signal_to_ranks(report.integer("number").value_or(SIGTERM));
  } else if (command == "exit") {
    note_exit(number, report);
  } else if (command == "done") {
    sender.is_done = true;
    ++done_;
    if (!sender.is_lost) ++done_or_lost_;
    any_waits_ |= report.integer("waits") == 1;
  }
  if (has_finished() && ++finished_ == size_) control_.note_all_finalized();
}

void remote_world::note_join(rank& joiner) {
  joiner.said = {.joined = true, .abort_status = {}, .protocol_error = {}};
  if (joiner.joins == 0) ++joined_;
  most_joins_ = std::max(most_joins_, ++joiner.joins);
  check_first_to_leave();
}

/// A rank that has finalized cannot be dialled either, but has not failed.
void remote_world::note_loss(rank& witness, std::optional<int> peer) {
  const auto number = static_cast<unsigned>(peer.value_or(-1));
  if (number < size_ && ranks_[number].said.finalized) return;
  witness.said.has_lost_peer = true;
  if (number >= size_) return;
  if (!first_lost_) first_lost_ = number;
  if (!std::exchange(ranks_[number].is_lost, true) && !ranks_[number].is_done) ++done_or_lost_;
}

void remote_world::note_exit(unsigned number, const transport::pmi::line& report) {
  rank& sender = ranks_[number];
  sender.has_exited = true;
  if (!sender.said.abort_status) {
    const std::string who =
        fmt::format("rank {} (process {} on {})", number, report.find("process").value_or(""),
                    report.find("host").value_or(""));
    control_.note_exit(
        place_in_time(failure_from_exit(sender.said, who, report.integer("status").value_or(0)),
                      number),
        sender.said.joined);
  }
  if (!least_joined_ || sender.joins < ranks_[*least_joined_].joins) least_joined_ = number;
  check_first_to_leave();
}

/// Joining takes all ranks, each time.
void remote_world::check_first_to_leave() {
  if (least_joined_ && ranks_[*least_joined_].joins < most_joins_)
    control_.fail(failure_from_absence(fmt::format("rank {}", *least_joined_)));
}

std::optional<job_failure> remote_world::place_in_time(std::optional<job_failure> failure,
                                                       unsigned number) {
  if (!failure) return failure;
  const rank& sender = ranks_[number];
  // A signal may reach a rank sooner than its supervisor.
  failure->was_under_way =
      !sender.was_signalled && failure->status != 128 + control_.interruption();
  if (first_lost_ == number) {
    failure->secondary = sender.said.abort_caused_by_peer;
  } else if (first_lost_) {
    blame_earlier_loss(*failure, fmt::format("rank {}", *first_lost_),
                       !ranks_[*first_lost_].has_exited);
  }
  return failure;
}

} // namespace herald::launcher
