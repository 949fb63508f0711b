#include "api/tools/mpiexec/supervisor.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstdlib>
#include <cstring>

#include <fmt/core.h>

#include "api/tools/mpiexec/input_relay.hpp"
#include "api/tools/mpiexec/leftover_processes.hpp"
#include "api/tools/mpiexec/pseudo_terminal.hpp"
#include "api/tools/mpiexec/rank_reports.hpp"
#include "api/tools/mpiexec/rank_surroundings.hpp"
#include "api/tools/mpiexec/record_collector.hpp"
#include "api/tools/mpiexec/signal_inbox.hpp"
#include "api/tools/mpiexec/socket_handover.hpp"
#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/host_name.hpp"
#include "transport/bootstrap/launcher_process.hpp"
#include "transport/bootstrap/launcher_sockets.hpp"

namespace herald::launcher {
namespace {

constexpr std::chrono::seconds explanation_time(2);

/// The rank stays in this process's group, so it gets the launcher's signals by itself.
class rank_supervisor {
public:
  rank_supervisor(const job_request& request, unsigned rank, const host_share& share,
                  cluster_launcher starter)
      : request_(request),
        share_(share),
        starter_(starter),
        rank_(rank),
        is_under_hydra_(starter == cluster_launcher::hydra),
        keeps_going_(request.keep_going),
        reports_(settings_.token, rank),
        // srun and Hydra add plain tags themselves.
        output_(request.format.at_most_tags() && starter != cluster_launcher::prrte
                    ? output_format()
                    : request.format,
                rank, false) {
    // The mpiexec that keeps the time may be on none of the job's hosts.
    if (settings_.deadline.count() != 0 && (rank == 0 || rank + 1 == request.ranks())) {
      explain_at_ =
          clock::now() + (settings_.deadline - std::chrono::system_clock::now().time_since_epoch());
    }
  }

  int run(const program& what) {
    start(what);
    while (!status_ && !is_released_) {
      run_round({}, explain_at_);
      if (!status_ && clock::now() >= explain_at_) explain();
    }
    if (!is_released_) finish_rank();
    if (is_released_) kill_rank();
    // Hydra fails if it has to signal a host that has finished, so there all supervisors stay.
    const bool waits = reports_ && (is_under_hydra_ || status_ != 0 || is_joined_ || signal_ != 0);
    transport::await_output_read();
    reports_.send(fmt::format("cmd=done waits={:d}", waits));
    while (waits && !is_released_) run_round({}, never);
    if (!status_) return 128 + SIGKILL;
    if (*status_ == 0 && output_.write_error() != 0) return 1;
    return WIFSIGNALED(*status_) ? 128 + WTERMSIG(*status_) : WEXITSTATUS(*status_);
  }

private:
  void start(const program& what) {
    memory::descriptor input;
    if (reports_ && is_under_hydra_ && rank_ == 0) {
      pipe_ends relay;
      input_.emplace(memory::descriptor(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)),
                     std::move(relay.writer));
      input = std::move(relay.reader);
    }
    tree_.emplace(::getpgrp());
    memory::descriptor out;
    memory::descriptor error;
    std::string trouble; // It is the rank's failure, so that it is reported like any other.
    try {
      open_output(out, error);
    } catch (const std::system_error& failure) {
      trouble = failure.what();
    }
    open_link();
    const pid_t parent = ::getpid();
    process_ = memory::checked(::fork(), "starting a rank");
    if (process_ == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (::getppid() != parent) ::_exit(1);
      settle_or_exit(trouble);
      if (input) ::dup2(input.get(), STDIN_FILENO);
      if (out) ::dup2(out.get(), STDOUT_FILENO);
      if (error || (out && output_.format().merges))
        ::dup2((error ? error : out).get(), STDERR_FILENO);
      // Hydra's way to tell of a death.
      if (is_under_hydra_ && keeps_going_) std::signal(SIGUSR1, SIG_IGN);
      become_program(what, signals_.original_mask());
    }
    const char* job = std::getenv("SLURM_JOB_ID");
    const char* step = std::getenv("SLURM_STEP_ID");
    reports_.send(job != nullptr && step != nullptr ? fmt::format("cmd=start step={}.{}", job, step)
                                                    : "cmd=start");
  }

  /// Output goes straight to the launcher, unless it is for a terminal or has a format.
  void open_output(memory::descriptor& out, memory::descriptor& error) {
    const output_format& format = output_.format();
    const bool has_format = format.marks_lines() || !format.at_most_tags();
    const output_origin origin{0, rank_, request_.ranks(), share_.place.name, share_.number};
    if (settings_.terminal || has_format) {
      pipe_ends channel = open_output_channel(settings_.terminal);
      output_.add(origin, output::stream::out, std::move(channel.reader));
      out = std::move(channel.writer);
    }
    if (has_format && !format.merges) {
      pipe_ends channel;
      output_.add(origin, output::stream::error, std::move(channel.reader));
      error = std::move(channel.writer);
    }
  }

  void settle_or_exit(std::string trouble) const {
    try {
      settle_rank(request_, rank_, share_, starter_);
    } catch (const std::runtime_error& failure) {
      trouble = failure.what();
    }
    if (trouble.empty()) return;
    fmt::print(stderr, "mpiexec: rank {} on {}: {}\n", rank_, share_.place.name, trouble);
    ::_exit(1);
  }

  void open_link() {
    ::setenv(transport::handover_variable, handover_.address().c_str(), 1);
    ::unsetenv(transport::supervisor_variable);
    if (!reports_) return;
    std::tie(link_, ranks_end_) = memory::socket_pair(SOCK_STREAM);
    ::fcntl(ranks_end_.get(), F_SETFD, 0); // The rank's program inherits it.
    ::setenv(transport::supervisor_variable,
             transport::supervisor_address(ranks_end_.get()).c_str(), 1);
  }

  /// These launchers let a rank join only once, so a later asker is its child.
  socket_handover::sockets give_sockets() {
    catch_up();
    if (runs_herald_ || status_) return {};
    const auto copy = [](int socket) {
      return memory::descriptor(::fcntl(socket, F_DUPFD_CLOEXEC, 0));
    };
    return {
        copy(transport::is_set("PMI_FD") ? static_cast<int>(transport::number_in("PMI_FD")) : -1),
        copy(ranks_end_.get())};
  }

  void catch_up() {
    for (pollfd entry{link_.get(), POLLIN, 0}; link_ && ::poll(&entry, 1, 0) > 0;) read_link();
  }

  void run_round(round next, clock::time_point deadline) {
    // Before the wait, since closing the rank's pipe between two rounds drops input too.
    if (input_ && std::exchange(input_reported_, input_->passed()) != input_->passed())
      reports_.send(fmt::format("cmd=input bytes={}", input_reported_));
    next.on_readable(signals_.fd(), [this] { read_signals(); });
    if (link_) next.on_readable(link_.get(), [this] { read_link(); });
    if (input_) input_->join(next);
    if (clock::now() < hold_until_) {
      next.end_by(hold_until_);
    } else {
      handover_.join(next);
    }
    output_.join(next);
    next.end_by(deadline);
    next.run();
    int status = 0;
    for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (child == process_ && !status_) note_exit(status);
    }
  }

  void read_signals() {
    while (const std::optional<signal_inbox::arrival> signal = signals_.take()) {
      is_released_ |= signal->number == release_signal;
      if (signal->number == ending_signal) ::kill(0, SIGTERM);
      if (!signal->asks_to_end() || signal_ != 0) continue;
      signal_ = signal->number;
      signalled_at_ = clock::now();
      if (signal_ == SIGTERM && signal->sender != ::getpid() && runs_herald_ && !status_ &&
          !has_lost_peer_)
        hold_for_explanation();
      // A rank that is writing a core dump has failed before it could be signalled.
      if (!status_ && !is_dumping_core(process_))
        reports_.send(fmt::format("cmd=signal number={}", signal_));
    }
  }

  void read_link() {
    if (!lines_.fill(link_.get())) link_ = {};
    while (const std::optional<transport::pmi::line> said = lines_.next()) {
      const std::string_view command = said->command();
      if (command == "init") runs_herald_ = is_joined_ = true;
      if (command == "finalize") is_joined_ = false;
      if (command == "herald_lost") hold_until_ = {};
      if (command == "herald_lost" && std::exchange(has_lost_peer_, true) && !keeps_going_)
        continue;
      reports_.send(said->text());
    }
  }

  void note_exit(int status) {
    read_signals(); // One that has ended the rank is told of first.
    status_ = status;
    catch_up();
    // Of another MPI's ranks, only Hydra knows whether they have finalized. It looks when the
    // socket closes.
    if (is_under_hydra_ && !runs_herald_ && signal_ == 0 && (status == 0 || keeps_going_))
      ::close(static_cast<int>(transport::number_in("PMI_FD")));
  }

  /// The rank's exit may bring a signal to all processes, so its filters get a start on that.
  void finish_rank() {
    bool has_reported = false;
    const auto report = [&] {
      if (std::exchange(has_reported, true)) return;
      reports_.send(fmt::format("cmd=exit status={} process={} host={}", status_.value_or(0),
                                process_, transport::this_host()));
    };
    leftover_processes rest(*tree_, output_, settings_.grace, signal_,
                            signalled_at_ + settings_.grace);
    const clock::time_point report_at = clock::now() + std::chrono::seconds(1);
    for (round next; !is_released_ && rest.join(next);) {
      run_round(std::exchange(next, {}), has_reported ? never : report_at);
      if (clock::now() >= report_at) report();
    }
    report();
    if (input_) input_->close_pipe();
    output_.close();
    while (output_.has_unwritten() && !is_released_) run_round({}, never);
    if (output_.write_error() != 0) {
      fmt::print(stderr, "mpiexec: cannot write the output of rank {}: {}\n", rank_,
                 std::strerror(output_.write_error()));
    }
  }

  void kill_rank() const {
    if (!status_) ::kill(process_, SIGKILL);
    for (const job_process& each : tree_->list()) {
      if (each.ends_with_job) ::kill(each.id, SIGKILL);
    }
  }

  void explain() {
    explain_at_ = never;
    has_explained_ = true;
    const speaker role = rank_ == 0 ? speaker::first : speaker::stand_in;
    std::fputs(explanation_of(process_, watch::occasion::asked, role).c_str(), stderr);
  }

  /// A rank that gets SIGTERM from outside ends only once its supervisor has answered it. Rank 0's
  /// looks at the job first. The others wait until their ranks lose a peer, or for a while.
  void hold_for_explanation() {
    if (rank_ != 0) {
      hold_until_ = clock::now() + std::min<clock::duration>(settings_.grace / 2, explanation_time);
    } else if (!has_explained_) {
      std::fputs(explanation_of(process_, watch::occasion::if_stuck).c_str(), stderr);
    }
  }

  const job_request& request_;
  const host_share& share_;
  const cluster_launcher starter_;
  const unsigned rank_;
  const bool is_under_hydra_;
  const bool keeps_going_;
  const supervisor_settings settings_ = supervisor_settings::take();
  report_writer reports_;
  signal_inbox signals_{release_signal, ending_signal};
  output output_;
  socket_handover handover_{[this](unsigned /*rank*/) { return give_sockets(); }};
  std::optional<input_relay> input_;
  std::uint64_t input_reported_ = 0;
  std::optional<process_tree> tree_;
  memory::descriptor link_;
  memory::descriptor ranks_end_;
  transport::pmi::line_reader lines_;
  pid_t process_ = 0;
  std::optional<int> status_; ///< From `waitpid`.
  bool runs_herald_ = false;
  bool is_joined_ = false; ///< And not finalized.
  bool has_lost_peer_ = false;
  int signal_ = 0; ///< The first that has asked the job to end.
  clock::time_point signalled_at_;
  clock::time_point explain_at_ = never;
  bool has_explained_ = false;
  clock::time_point hold_until_;
  bool is_released_ = false;
};

} // namespace

void supervise(const job_request& request, const program& what, unsigned rank,
               const host_share& share, cluster_launcher starter) {
  rank_supervisor supervisor(request, rank, share, starter);
  std::_Exit(supervisor.run(what)); // With the signals still blocked, since more may come.
}

} // namespace herald::launcher
