// The launcher's loop, which decides when and why all ranks end.

#include "api/tools/mpiexec/job.hpp"

#include <cstring>

#include <fmt/core.h>

#include "api/tools/mpiexec/escort.hpp"
#include "api/tools/mpiexec/output.hpp"
#include "api/tools/mpiexec/signal_inbox.hpp"
#include "api/tools/mpiexec/spawning.hpp"
#include "api/tools/mpiexec/terminal_input.hpp"
#include "api/tools/mpiexec/world_list.hpp"
#include "memory/topology.hpp"

namespace herald::launcher {
namespace {

using namespace std::chrono_literals;

constexpr clock::time_point never = clock::time_point::max();

/// How long ranks have to end by themselves, once they have been asked to.
constexpr auto grace = 2s;

/// How long the cause of a rank's failure may take to show, when that rank blames a peer.
constexpr auto blame_delay = 250ms;

class job {
public:
  job(const job_request& request, recorder& records)
      : keeps_going_(request.keep_going),
        records_(records),
        output_(request.tag_output),
        worlds_(request.abi, guardian_.group(), input_, output_) {}

  job(const job&) = delete;
  job& operator=(const job&) = delete;

  void start(const job_request& request, const std::vector<memory::cpu_set>& shares) {
    if (request.timeout)
      timeout_at_ = clock::now() + std::chrono::duration_cast<clock::duration>(*request.timeout);
    try {
      worlds_.start(request.programs, shares, signals_.original_mask());
    } catch (const launch_error& failure) {
      end({failure.status, failure.what()});
    }
    input_.started();
  }

  int finish() {
    while (worlds_.any_running()) {
      run_round();
      reap();
      judge_running_ranks();
      worlds_.serve_orders(verdict_.has_value());
      keep_deadlines();
    }
    output_.close();
    if (first_death_ && !has_survivor_) record({*first_death_, "no rank has survived"});
    if (verdict_) output_.say("mpiexec: " + verdict_->message);
    // A reader that has stalled is waited for, unless this job was told to end.
    while (output_.has_unwritten() && clock::now() < std::min(timeout_at_, give_up_at_))
      run_round();
    if (output_.write_error() != 0) {
      fmt::print(stderr, "mpiexec: cannot write the ranks' output: {}\n",
                 std::strerror(output_.write_error()));
    }
    return verdict_ ? verdict_->status : static_cast<int>(output_.write_error() != 0);
  }

private:
  void run_round() {
    round next;
    next.on_readable(signals_.fd(), [this] { read_signals(); });
    input_.join(next);
    output_.join(next);
    for (world& each : worlds_) each.pmi.join(next);
    next.end_by(std::min({timeout_at_, give_up_at_,
                          worlds_.any_running() ? std::min(terminate_at_, kill_at_) : never}));
    if (worlds_.any_running() || output_.has_unwritten()) next.run();
  }

  void read_signals() {
    while (const int number = signals_.take()) {
      if (number == SIGCHLD || number == SIGPIPE) continue;
      const bool ends =
          number != SIGTSTP && number != SIGCONT && number != SIGUSR1 && number != SIGUSR2;
      if (ends) records_.last_look();
      worlds_.signal_ranks(number);
      if (number == SIGTSTP) {
        ::raise(SIGSTOP);
      } else if (ends) {
        // A second request is not kept waiting.
        kill_at_ = clock::now() + (interrupted_ ? 0s : grace);
        give_up_at_ = kill_at_ + 1s;
        interrupted_ = true;
        record({128 + number, "the job was ended by " + signal_name(number)});
        worlds_.signal_ranks(SIGCONT);
      }
    }
  }

  void reap() {
    for (world& team : worlds_) {
      for (unsigned number = 0; number < team.ranks.size(); ++number) {
        const std::optional<int> status = worlds_.reap(team, number);
        if (!status) continue;
        if (const std::optional<verdict> said = team.judge_words(number)) {
          end(*said);
        } else {
          note_exit(team.judge_exit(number, *status), team.pmi.of(number).joined);
        }
      }
    }
    worlds_.forget_ended();
  }

  /// Nobody can go on without a rank that has never joined.
  void note_exit(const std::optional<verdict>& failure, bool has_joined) {
    if (!failure) {
      has_survivor_ = true;
    } else if (!keeps_going_ || !has_joined || interrupted_) {
      end(*failure);
    } else if (failure->after_finalize) {
      record(*failure);
    } else {
      output_.say("mpiexec: " + failure->message);
      if (!first_death_) first_death_ = failure->status;
    }
  }

  void judge_running_ranks() {
    bool all_finalized = true;
    for (const world& team : worlds_) {
      for (unsigned number = 0; number < team.ranks.size(); ++number) {
        const bool running = team.ranks[number].running;
        if (running) all_finalized &= team.pmi.of(number).finalized;
        if (const auto failure = running ? team.judge_words(number) : team.judge_absence(number))
          end(*failure);
      }
    }
    if (all_finalized && terminate_at_ == finalize_by_) terminate_at_ = never;
  }

  void keep_deadlines() {
    if (clock::now() >= timeout_at_) {
      timeout_at_ = never;
      if (worlds_.any_running() && !verdict_) explain();
      give_up_at_ = clock::now() + grace + 1s;
      end({timeout_status, "the job was ended by its timeout"});
    }
    const clock::time_point now = clock::now();
    if (now >= terminate_at_ && !interrupted_) {
      interrupted_ = true;
      records_.last_look();
      worlds_.signal_ranks(SIGTERM);
      worlds_.signal_ranks(SIGCONT);
      kill_at_ = now + grace;
    }
    if (interrupted_) terminate_at_ = never;
    if (now >= kill_at_) {
      kill_at_ = never;
      worlds_.signal_ranks(SIGKILL);
    }
  }

  void explain() {
    std::string text = explanation_of(::getpid());
    if (text.empty()) return;
    text.pop_back(); // Its last newline.
    output_.say(text);
  }

  /// Keeps the first real failure. What happens after the launcher has signalled is its own doing.
  void record(const verdict& failure) {
    if (!verdict_ || (verdict_->secondary && !failure.secondary && !interrupted_))
      verdict_ = failure;
  }

  void end(const verdict& failure) {
    record(failure);
    if (failure.after_finalize) { // Ranks that finalize too may still have results to write.
      finalize_by_ = std::min(finalize_by_, clock::now() + grace);
      terminate_at_ = std::min(terminate_at_, finalize_by_);
      return;
    }
    terminate_at_ = std::min(terminate_at_, clock::now() + (failure.secondary ? blame_delay : 0ms));
  }

  const bool keeps_going_;
  recorder& records_;
  guardian guardian_;
  terminal_input input_;
  output output_;
  world_list worlds_;
  signal_inbox signals_; ///< After the guardian, which must not inherit it.
  std::optional<verdict> verdict_;
  std::optional<int> first_death_; ///< Its status, if the job has gone on.
  bool has_survivor_ = false;
  bool interrupted_ = false;
  clock::time_point timeout_at_ = never;
  clock::time_point finalize_by_ = never;
  clock::time_point terminate_at_ = never;
  clock::time_point kill_at_ = never;
  clock::time_point give_up_at_ = never; ///< On output that nobody reads.
};

} // namespace

int run_job(const job_request& request, recorder& records) {
  const memory::topology machine;
  const unsigned size = request.ranks();
  announce_universe(size, machine.cores());
  job running(request, records);
  running.start(request,
                request.bind ? machine.share_between(size) : std::vector<memory::cpu_set>());
  return running.finish();
}

} // namespace herald::launcher
