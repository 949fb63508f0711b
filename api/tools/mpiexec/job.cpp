// Starting the ranks, and deciding when and why their job ends.

#include "api/tools/mpiexec/job.hpp"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <cstring>

#include <fmt/core.h>

#include "api/tools/mpiexec/escort.hpp"
#include "api/tools/mpiexec/output.hpp"
#include "api/tools/mpiexec/pmi_server.hpp"
#include "api/tools/mpiexec/terminal_input.hpp"
#include "memory/topology.hpp"
#include "transport/bootstrap/environment.hpp"

namespace herald::launcher {
namespace {

using namespace std::chrono_literals;
using memory::checked;

constexpr clock::time_point never = clock::time_point::max();

/// How long ranks have to end by themselves, once they have been asked to.
constexpr auto grace = 2s;

/// How long the cause of a rank's failure may take to show, when that rank blames a peer.
constexpr auto blame_delay = 250ms;

std::string signal_name(int number) {
  const char* name = ::sigabbrev_np(number);
  return name != nullptr ? fmt::format("SIG{} ({})", name, ::strsignal(number))
                         : fmt::format("signal {}", number);
}

struct verdict {
  int status;
  std::string message;
  bool secondary = false; ///< It is only the echo of another rank's failure.
};

class job {
public:
  job(unsigned size, bool tag_output, recorder& records)
      : size_(size), records_(records), output_(tag_output), pmi_(size) {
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
    const rlimit open_files = raise_open_files();
    const memory::descriptor no_input(
        checked(::open("/dev/null", O_RDONLY | O_CLOEXEC), "opening /dev/null"));
    try {
      for (unsigned number = 0; number < request.programs.size(); ++number) {
        const program& what = request.programs[number];
        for (unsigned i = 0; i < what.ranks; ++i) {
          rank_setup setup{&what, what.environment, {no_input.get()}, -1, guardian_.group(),
                           {},    original_mask_,   open_files};
          if (!shares.empty()) setup.cpus = shares[ranks_.size()];
          launch(setup, number);
        }
      }
    } catch (const launch_error& failure) {
      end({failure.status, failure.what()});
    } catch (const std::system_error& failure) {
      end({1, fmt::format("cannot start rank {}: {}", ranks_.size(), failure.what())});
    }
    input_.started();
  }

  int finish() {
    while (running_ != 0) {
      run_round();
      reap();
      judge_running_ranks();
      keep_deadlines();
    }
    output_.close();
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
  struct rank {
    pid_t process;
    bool running = true;
  };

  /// The launcher holds three descriptors for each rank. A rank holds three for each peer, and a
  /// user's rings that are on their way, up to one for each pair, count against the same limit.
  rlimit raise_open_files() const {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    const rlimit ours{limit.rlim_max, limit.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &ours);
    return {std::clamp<rlim_t>(rlim_t{size_} * (size_ + 3) + 256, limit.rlim_cur, limit.rlim_max),
            limit.rlim_max};
  }

  void launch(rank_setup& setup, unsigned program_number) {
    const auto number = static_cast<unsigned>(ranks_.size());
    pipe_ends out;
    pipe_ends error;
    const memory::descriptor socket = pmi_.add(program_number);
    setup.streams = {number == 0 ? input_.for_rank() : setup.streams[0], out.writer.get(),
                     error.writer.get()};
    setup.pmi_socket = socket.get();
    setup.variables["PMI_FD"] = std::to_string(socket.get());
    setup.variables["PMI_RANK"] = setup.variables["MPI_LOCALRANKID"] = std::to_string(number);
    setup.variables["PMI_SIZE"] = setup.variables["MPI_LOCALNRANKS"] = std::to_string(size_);
    setup.variables[transport::program_variable] = std::to_string(program_number);
    ranks_.push_back({start_rank(setup)});
    ++running_;
    output_.add(number, output::stream::out, std::move(out.reader));
    output_.add(number, output::stream::error, std::move(error.reader));
  }

  void run_round() {
    round next;
    next.on_readable(signals_.get(), [this] { read_signals(); });
    input_.join(next);
    output_.join(next);
    pmi_.join(next);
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
    for (const rank& each : ranks_) {
      if (each.running && (number == SIGKILL || ::getpgid(each.process) != guardian_.group())) {
        ::kill(each.process, number);
      }
    }
  }

  void reap() {
    for (unsigned number = 0; number < ranks_.size(); ++number) {
      int status = 0;
      if (!ranks_[number].running || ::waitpid(ranks_[number].process, &status, WNOHANG) <= 0)
        continue;
      ranks_[number].running = false;
      --running_;
      pmi_.catch_up(number);
      if (!judge_words(number)) judge_exit(number, status);
    }
  }

  /// Returns true if what a rank has told the launcher ends the job.
  bool judge_words(unsigned number) {
    const pmi_server::standing& state = pmi_.of(number);
    if (state.abort_status) {
      const int code = *state.abort_status;
      end({code != 0 && code % 256 == 0 ? 1 : code & 255,
           fmt::format("rank {} aborted the job with status {}", number, code),
           state.abort_caused_by_peer});
    } else if (!state.protocol_error.empty()) {
      end({1, fmt::format("rank {} broke the PMI protocol: {}", number, state.protocol_error)});
    }
    return state.abort_status || !state.protocol_error.empty();
  }

  void judge_exit(unsigned number, int status) {
    const pmi_server::standing& state = pmi_.of(number);
    const std::string who = fmt::format("rank {} (process {})", number, ranks_[number].process);
    if (WIFSIGNALED(status)) {
      end({128 + WTERMSIG(status),
           fmt::format("{} was killed by {}", who, signal_name(WTERMSIG(status)))});
    } else if (WEXITSTATUS(status) != 0) {
      const verdict failure{WEXITSTATUS(status),
                            fmt::format("{} exited with status {}", who, WEXITSTATUS(status))};
      if (!state.finalized) return end(failure);
      record(failure); // Ranks that finalize too may still have results to write.
      finalize_by_ = std::min(finalize_by_, clock::now() + grace);
      terminate_at_ = std::min(terminate_at_, finalize_by_);
    } else if (state.joined && !state.finalized) {
      end({1, who + " exited without calling MPI_Finalize"});
    }
  }

  void judge_running_ranks() {
    bool all_finalized = true;
    for (unsigned number = 0; number < ranks_.size(); ++number) {
      if (ranks_[number].running) {
        judge_words(number);
        all_finalized &= pmi_.of(number).finalized;
      } else if (pmi_.barrier_awaited() && !pmi_.of(number).in_barrier) {
        end({1, fmt::format("rank {} exited without calling MPI_Init, in which others wait for it",
                            number)});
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
    terminate_at_ = std::min(terminate_at_, clock::now() + (failure.secondary ? blame_delay : 0ms));
  }

  unsigned size_;
  recorder& records_;
  guardian guardian_;
  sigset_t original_mask_{};
  memory::descriptor signals_;
  terminal_input input_;
  output output_;
  pmi_server pmi_;
  std::vector<rank> ranks_;
  unsigned running_ = 0;
  std::optional<verdict> verdict_;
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
  job running(size, request.tag_output, records);
  running.start(request,
                request.bind ? machine.share_between(size) : std::vector<memory::cpu_set>());
  return running.finish();
}

} // namespace herald::launcher
