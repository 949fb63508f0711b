// Starting the ranks and those that they spawn, and deciding when and why they all end.

#include "api/tools/mpiexec/job.hpp"

#include <fcntl.h>
#include <sys/signalfd.h>

#include <cstring>
#include <list>

#include <fmt/core.h>

#include "api/tools/mpiexec/abi.hpp"
#include "api/tools/mpiexec/escort.hpp"
#include "api/tools/mpiexec/output.hpp"
#include "api/tools/mpiexec/spawning.hpp"
#include "api/tools/mpiexec/terminal_input.hpp"
#include "api/tools/mpiexec/world.hpp"
#include "memory/topology.hpp"

namespace herald::launcher {
namespace {

using namespace std::chrono_literals;
using memory::checked;

constexpr clock::time_point never = clock::time_point::max();

/// How long ranks have to end by themselves, once they have been asked to.
constexpr auto grace = 2s;

/// How long the cause of a rank's failure may take to show, when that rank blames a peer.
constexpr auto blame_delay = 250ms;

class job {
public:
  job(const job_request& request, recorder& records)
      : keeps_going_(request.keep_going),
        abi_(request.abi),
        records_(records),
        output_(request.tag_output) {
    sigset_t handled;
    sigemptyset(&handled);
    for (const int each :
         {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGPIPE}) {
      struct sigaction action {};
      ::sigaction(each, nullptr, &action);
      if (each != SIGHUP || action.sa_handler != SIG_IGN)
        sigaddset(&handled, each); // Honour nohup.
    }
    std::signal(SIGCHLD, SIG_DFL);
    ::sigprocmask(SIG_BLOCK, &handled, &original_mask_);
    signals_ = memory::descriptor(
        checked(::signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK), "watching signals"));
  }

  job(const job&) = delete;
  job& operator=(const job&) = delete;

  /// What comes after the job can be interrupted again. A closed pipe stays an error of the write.
  ~job() {
    sigaddset(&original_mask_, SIGPIPE);
    ::sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
  }

  void start(const job_request& request, const std::vector<memory::cpu_set>& shares) {
    if (request.timeout)
      timeout_at_ = clock::now() + std::chrono::duration_cast<clock::duration>(*request.timeout);
    raise_open_files();
    world& first = worlds_.emplace_back(0, request.programs, std::nullopt);
    try {
      launch(first, shares);
    } catch (const launch_error& failure) {
      end({failure.status, failure.what()});
    }
    input_.started();
  }

  int finish() {
    while (running_ != 0) {
      run_round();
      reap();
      judge_running_ranks();
      serve_orders();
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
  void raise_open_files() {
    ::getrlimit(RLIMIT_NOFILE, &original_files_);
    const rlimit ours{original_files_.rlim_max, original_files_.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &ours);
  }

  /// The launcher holds three descriptors for each rank. A rank holds four for each peer, and a
  /// user's rings that are on their way, up to one for each pair, count against the same limit.
  rlimit open_files_among(rlim_t ranks) const {
    const auto [least, most] = original_files_;
    return {std::clamp<rlim_t>(ranks * (ranks + 4) + 256, least, most), most};
  }

  /// Throws `launch_error`.
  void launch(world& team, const std::vector<memory::cpu_set>& shares) try {
    const memory::descriptor no_input(
        checked(::open("/dev/null", O_RDONLY | O_CLOEXEC), "opening /dev/null"));
    const rlimit open_files = open_files_among(running_ + team.size);
    for (unsigned number = 0; number < team.programs.size(); ++number) {
      const program& what = team.programs[number];
      for (unsigned i = 0; i < what.ranks; ++i) {
        rank_setup setup{
            &what,          what.environment, {no_input.get()},  -1, guardian_.group(), {},
            original_mask_, open_files,       !team.is_spawned()};
        if (!shares.empty()) setup.cpus = shares[team.ranks.size()];
        if (!team.is_spawned() && team.ranks.empty()) setup.streams[0] = input_.for_rank();
        team.start_next(setup, number, output_);
        ++running_;
      }
    }
  } catch (const std::system_error& failure) {
    throw launch_error(1,
                       fmt::format("cannot start rank {}: {}", team.ranks.size(), failure.what()));
  }

  void serve_orders() {
    for (world& parents : worlds_) {
      for (unsigned number = 0; number < parents.ranks.size(); ++number) {
        if (const std::optional<std::string> order = parents.pmi.take_order(number))
          parents.pmi.answer_order(number, spawn(*order, parents.program_of(number)));
      }
    }
  }

  /// Starts all of a new job, or returns why it has started none.
  std::optional<std::string> spawn(std::string_view encoded, const program& parent) {
    if (verdict_) return "the job is ending";
    const std::size_t before = worlds_.size();
    try {
      const auto order = transport::spawn_order::decode(encoded);
      std::vector<program> children = programs_for(order, parent, running_);
      for (program& each : children) suit_spawned_program_to_abi(each, abi_);
      launch(worlds_.emplace_back(spawned_ + 1, std::move(children), order.invitation), {});
      ++spawned_;
      return std::nullopt;
    } catch (const std::runtime_error& failure) {
      if (worlds_.size() != before) {
        running_ -= worlds_.back().kill_all();
        worlds_.pop_back();
      }
      return failure.what();
    }
  }

  void run_round() {
    round next;
    next.on_readable(signals_.get(), [this] { read_signals(); });
    input_.join(next);
    output_.join(next);
    for (world& each : worlds_) each.pmi.join(next);
    next.end_by(std::min(
        {timeout_at_, give_up_at_, running_ != 0 ? std::min(terminate_at_, kill_at_) : never}));
    if (running_ != 0 || output_.has_unwritten()) next.run();
  }

  void read_signals() {
    for (signalfd_siginfo info{}; ::read(signals_.get(), &info, sizeof info) > 0;) {
      const int number = static_cast<int>(info.ssi_signo);
      if (number == SIGCHLD || number == SIGPIPE) continue;
      const bool ends =
          number != SIGTSTP && number != SIGCONT && number != SIGUSR1 && number != SIGUSR2;
      if (ends) records_.last_look();
      signal_ranks(number);
      if (number == SIGTSTP) {
        ::raise(SIGSTOP);
      } else if (ends) {
        // A second request is not kept waiting.
        kill_at_ = clock::now() + (interrupted_ ? 0s : grace);
        give_up_at_ = kill_at_ + 1s;
        interrupted_ = true;
        record({128 + number, "the job was ended by " + signal_name(number)});
        signal_ranks(SIGCONT);
      }
    }
  }

  void signal_ranks(int number) const {
    if (number != SIGKILL) ::kill(-guardian_.group(), number);
    for (const world& team : worlds_) {
      for (const world::rank& each : team.ranks) {
        if (each.running && (number == SIGKILL || ::getpgid(each.process) != guardian_.group()))
          ::kill(each.process, number);
      }
    }
  }

  void reap() {
    for (world& team : worlds_) {
      for (unsigned number = 0; number < team.ranks.size(); ++number) {
        const std::optional<int> status = team.reap(number);
        if (!status) continue;
        --running_;
        if (const std::optional<verdict> said = team.judge_words(number)) {
          end(*said);
        } else {
          note_exit(team.judge_exit(number, *status), team.pmi.of(number).joined);
        }
      }
    }
    std::erase_if(worlds_, [](const world& each) { return each.has_ended(); });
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
      if (running_ != 0 && !verdict_) explain();
      give_up_at_ = clock::now() + grace + 1s;
      end({timeout_status, "the job was ended by its timeout"});
    }
    const clock::time_point now = clock::now();
    if (now >= terminate_at_ && !interrupted_) {
      interrupted_ = true;
      records_.last_look();
      signal_ranks(SIGTERM);
      signal_ranks(SIGCONT);
      kill_at_ = now + grace;
    }
    if (interrupted_) terminate_at_ = never;
    if (now >= kill_at_) {
      kill_at_ = never;
      signal_ranks(SIGKILL);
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
  const std::optional<binary_interface> abi_;
  recorder& records_;
  guardian guardian_;
  sigset_t original_mask_{};
  memory::descriptor signals_;
  terminal_input input_;
  output output_;
  rlimit original_files_{};
  std::list<world> worlds_; ///< Those that still have a rank running.
  unsigned spawned_ = 0;
  unsigned running_ = 0;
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
