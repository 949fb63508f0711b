#include "api/tools/mpiexec/remote_job.hpp"

#include <fcntl.h>

#include <random>

#include <boost/algorithm/string/erase.hpp>
#include <fmt/core.h>

#include "api/tools/mpiexec/input_relay.hpp"
#include "api/tools/mpiexec/other_launcher.hpp"
#include "api/tools/mpiexec/pseudo_terminal.hpp"
#include "api/tools/mpiexec/rank_reports.hpp"
#include "api/tools/mpiexec/remote_world.hpp"
#include "api/tools/mpiexec/signal_inbox.hpp"
#include "api/tools/mpiexec/spawner_link.hpp"
#include "api/tools/mpiexec/terminal_input.hpp"

namespace herald::launcher {
namespace {

using namespace std::chrono_literals;

/// How long a signal or a report may take to come through the other launcher. The explanation of a
/// timeout has to be made in that time too.
constexpr auto launchers_lag = 3s;

/// Half a pipe, which holds that much however the writes fall on its pages.
constexpr std::uint64_t input_window_bytes = 32 << 10;

std::string random_token() {
  std::random_device source;
  return fmt::format("herald-{:08x}{:08x}", source(), source());
}

class remote_job final : controlled_job {
public:
  remote_job(const job_request& request, const program& command, cluster_launcher kind)
      : request_(request),
        launcher_(command, kind),
        control_(request, *this, output_, launchers_lag),
        ranks_(request.ranks(), control_),
        reports_(token_, std::bind_front(&remote_job::take_report, this)) {
    publish_settings();
    pipe_ends error;
    if (kind == cluster_launcher::hydra) {
      pipe_ends paced;
      launcher_.start(paced.reader.get(), error.writer.get(), signals_.original_mask());
      relay_.emplace(memory::descriptor(::fcntl(input_.for_rank(), F_DUPFD_CLOEXEC, 0)),
                     std::move(paced.writer));
    } else {
      launcher_.start(input_.for_rank(), error.writer.get(), signals_.original_mask());
    }
    input_.started();
    output_.add_launcher(std::move(error.reader), std::bind_front(&remote_job::edit, this));
  }

  remote_job(const remote_job&) = delete;
  remote_job& operator=(const remote_job&) = delete;

  int finish() {
    std::optional<int> status;
    while (!(status = launcher_.reap())) {
      if (!control_.status() && (ranks_.all_joined() || !launcher_.carries_reports()))
        tell_spawner_of_start();
      control_.keep_deadlines();
      signal_supervisors();
      run_round(std::min({control_.next_deadline(), launcher_.keep_deadlines(), release_by_}));
    }
    has_launcher_ = false;
    output_.close();
    control_.announce();
    while (output_.has_unwritten() && clock::now() < control_.output_deadline())
      run_round(control_.output_deadline());
    // The launchers report a failure for any rank's death, even if the job has survived it.
    return control_.status().value_or(request_.keep_going && ranks_.all_done() ? 0 : *status);
  }

private:
  /// Slurm's time limits come in minutes, and Hydra exits with 0 at its own.
  void publish_settings() const {
    using std::chrono::duration_cast;
    supervisor_settings settings{launcher_.carries_reports() ? token_ : "",
                                 duration_cast<std::chrono::milliseconds>(request_.grace),
                                 {},
                                 output_terminal()};
    if (request_.timeout) {
      settings.deadline = std::chrono::system_clock::now().time_since_epoch() +
                          duration_cast<std::chrono::nanoseconds>(*request_.timeout);
    }
    settings.publish();
  }

  void run_round(clock::time_point deadline) {
    round next;
    next.on_readable(signals_.fd(), [this] { read_signals(); });
    input_.join(next);
    control_.join(next);
    if (relay_ && has_launcher_)
      relay_->join(next, ranks_.first_is_done() ? 0 : input_passed_ + input_window_bytes);
    output_.join(next);
    next.end_by(deadline);
    next.run();
  }

  void read_signals() {
    while (const std::optional<signal_inbox::arrival> signal = signals_.take()) {
      if (signal->asks_to_end()) {
        control_.note_signal(signal->number, signal->sender);
      } else if (signal->number != SIGCHLD && signal->number != SIGPIPE) {
        if (has_launcher_) launcher_.pass_on(signal->number);
        if (signal->number == SIGTSTP) ::raise(SIGSTOP);
      }
    }
  }

  /// Hydra only mentions a rank that it could not start, and waits for the others.
  std::string edit(std::string_view piece) {
    std::string shown = reports_.filter(piece);
    const auto mentions = [&](const std::string& text) {
      return shown.find(text) != std::string::npos;
    };
    if (!ranks_.all_started() && (mentions("error on file " + self_) || mentions(self_ + ": "))) {
      control_.fail({127, fmt::format("cannot run {} on every host", self_)});
      launcher_.stop_after(launchers_lag);
    }
    // That of MPICH 4.0 waits for ever for a host that ssh has not reached, too.
    constexpr std::array ssh_failures{"ssh: Could not resolve", "ssh: connect to host",
                                      "Host key verification failed", ": Permission denied ("};
    if (!ranks_.all_started() && std::ranges::any_of(ssh_failures, mentions)) {
      control_.fail({1, "ssh cannot log in on every host"});
      launcher_.stop_after(launchers_lag);
    }
    // PRRTE mentions each signal that it passes on, even those that are meant for the supervisors.
    for (const int number : {release_signal, ending_signal})
      boost::erase_all(shown, fmt::format("prterun: Forwarding signal {} to job\n", number));
    return shown;
  }

  void take_report(unsigned rank, const transport::pmi::line& report) {
    if (report.command() != "input") return ranks_.take(rank, report);
    input_passed_ =
        std::strtoull(std::string(report.find("bytes").value_or("")).c_str(), nullptr, 10);
  }

  /// A signal would miss a supervisor that has yet to start.
  void signal_supervisors() {
    if (is_released_) return;
    if (ranks_.all_done() && (!relay_ || relay_->taken() == input_passed_)) {
      if (ranks_.any_waits()) release();
    } else if (clock::now() >= release_by_) {
      kill();
    } else if (due_signal_ != 0 && ranks_.all_started()) {
      launcher_.signal_ranks(std::exchange(due_signal_, 0), ranks_.slurm_step());
    } else if (request_.keep_going && ranks_.all_done_or_lost() && release_by_ == never) {
      release_by_ = clock::now() + std::chrono::duration_cast<clock::duration>(request_.grace) +
                    launchers_lag;
    }
  }

  void release() {
    release_by_ = never;
    if (!std::exchange(is_released_, true))
      launcher_.signal_ranks(release_signal, ranks_.slurm_step());
  }

  void interrupt(int signal) override {
    due_signal_ = signal;
    if (!ranks_.any_started()) launcher_.stop_after({}); // It may be waiting in Slurm's queue.
  }

  void kill() override {
    if (!ranks_.all_started()) return launcher_.stop_after({});
    release();
    // Otherwise it is only writing the last output.
    if (!ranks_.all_done() || control_.was_told_to_end()) launcher_.stop_after(launchers_lag);
  }

  const job_request& request_;
  const std::string token_ = random_token();
  const std::string self_ = std::filesystem::read_symlink("/proc/self/exe");
  terminal_input input_;
  output output_;
  signal_inbox signals_;
  other_launcher launcher_;
  job_control control_;
  remote_world ranks_;
  report_reader reports_;
  std::optional<input_relay> relay_;
  std::uint64_t input_passed_ = 0;
  bool has_launcher_ = true;
  int due_signal_ = 0;
  bool is_released_ = false;
  clock::time_point release_by_ = never; ///< If a supervisor has died, it will never be done.
};

} // namespace

int run_remote_job(const job_request& request, const program& command, cluster_launcher kind) {
  return remote_job(request, command, kind).finish();
}

} // namespace herald::launcher
