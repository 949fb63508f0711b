// The launcher's loop for a job on this host.

#include "api/tools/mpiexec/job.hpp"

#include <cstring>

#include <fmt/core.h>

#include "api/tools/mpiexec/job_control.hpp"
#include "api/tools/mpiexec/leftover_processes.hpp"
#include "api/tools/mpiexec/signal_inbox.hpp"
#include "api/tools/mpiexec/spawner_link.hpp"
#include "api/tools/mpiexec/terminal_input.hpp"
#include "api/tools/mpiexec/world_list.hpp"

namespace herald::launcher {
namespace {

class job final : controlled_job {
public:
  job(const job_request& request, record_collector& records)
      : grace_(std::chrono::duration_cast<clock::duration>(request.grace)),
        records_(records),
        tree_(watchdog_.group()),
        output_(request.format, request.input_rank),
        worlds_(request.abi, watchdog_.group(), input_, output_),
        control_(request, *this, output_) {}

  job(const job&) = delete;
  job& operator=(const job&) = delete;

  void start(const job_request& request, const host_bindings& bindings) {
    try {
      worlds_.start(request, bindings, signals_.original_mask());
    } catch (const launch_error& failure) {
      control_.fail({failure.status, failure.what()});
      control_.keep_deadlines();
    }
    input_.started();
  }

  int finish() {
    while (worlds_.any_running()) {
      run_round({}, control_.next_deadline());
      reap();
      check_running_ranks();
      worlds_.serve_orders(control_.status().has_value());
      control_.keep_deadlines();
    }
    await_leftovers();
    output_.close();
    control_.announce();
    while (output_.has_unwritten() && clock::now() < control_.output_deadline())
      run_round({}, control_.output_deadline());
    if (output_.write_error() != 0) {
      fmt::print(stderr, "mpiexec: cannot write the ranks' output: {}\n",
                 std::strerror(output_.write_error()));
    }
    return control_.status().value_or(static_cast<int>(output_.write_error() != 0));
  }

private:
  void run_round(round next, clock::time_point deadline) {
    next.on_readable(signals_.fd(), [this] { read_signals(); });
    input_.join(next);
    output_.join(next);
    control_.join(next);
    for (world& each : worlds_) each.join(next);
    next.end_by(deadline);
    next.run();
  }

  void await_leftovers() {
    leftover_processes rest(tree_, output_, grace_, control_.interruption(), control_.kill_time());
    for (round next; !control_.is_forced() && clock::now() < control_.timeout() && rest.join(next);)
      run_round(std::exchange(next, {}), control_.timeout());
  }

  void read_signals() {
    while (const std::optional<signal_inbox::arrival> signal = signals_.take()) {
      if (signal->number == SIGCHLD) {
        if (first_to_exit_ == 0) first_to_exit_ = signal->sender;
      } else if (signal->asks_to_end()) {
        control_.note_signal(signal->number, signal->sender);
      } else if (signal->number != SIGPIPE) {
        worlds_.signal_ranks(signal->number);
        if (signal->number == SIGTSTP) ::raise(SIGSTOP);
      }
    }
  }

  void reap() {
    const bool is_first_news = !control_.status();
    for (const world_list::exit& each : worlds_.reap(std::exchange(first_to_exit_, 0))) {
      each.comm_world->ranks[each.rank].was_failing |= is_first_news;
      if (const std::optional<job_failure> said = each.comm_world->failure_from_pmi(each.rank)) {
        control_.fail(*said);
      } else {
        control_.note_exit(each.comm_world->failure_from_exit(each.rank, each.status),
                           each.comm_world->pmi.of(each.rank).joined);
      }
    }
    // A program may outlive its wrapper script then, and still need its PMI server.
    if (!control_.status()) worlds_.forget_ended();
  }

  void check_running_ranks() {
    bool all_finalized = true;
    bool all_joined = true;
    for (const world& comm_world : worlds_) {
      for (unsigned number = 0; number < comm_world.ranks.size(); ++number) {
        const bool running = comm_world.ranks[number].running;
        all_joined &= comm_world.pmi.of(number).joined;
        if (running) all_finalized &= comm_world.pmi.of(number).finalized;
        if (const auto failure = running ? comm_world.failure_from_pmi(number)
                                         : comm_world.failure_from_absence(number))
          control_.fail(*failure);
      }
    }
    if (all_joined && !control_.status()) tell_spawner_of_start();
    if (all_finalized) control_.note_all_finalized();
  }

  /// Filters are spared, since they have yet to take the ranks' last output.
  void interrupt(int signal) override {
    records_.last_look();
    const std::vector<job_process> all = tree_.list(worlds_.running_processes());
    if (std::ranges::none_of(all, &job_process::is_filter)) {
      worlds_.signal_ranks(signal);
    } else {
      for (const job_process& each : all) {
        if (each.ends_with_job && !each.is_filter) ::kill(each.id, signal);
      }
    }
    worlds_.signal_ranks(SIGCONT);
  }

  void kill() override { worlds_.signal_ranks(SIGKILL); }

  bool note_failing_ranks() override {
    bool any_dumps_core = false;
    for (world& each : worlds_) any_dumps_core |= each.note_failing_ranks();
    return any_dumps_core;
  }

  bool ignores_termination() const override {
    const std::vector<job_process> all = tree_.list(worlds_.running_processes());
    return !all.empty() &&
           std::ranges::all_of(all, [](const job_process& each) { return each.ignores(SIGTERM); });
  }

  void explain(watch::occasion when) override {
    std::string text = explanation_of(::getpid(), when);
    if (text.empty()) return;
    text.pop_back(); // Its last newline.
    output_.say(text);
  }

  const clock::duration grace_;
  record_collector& records_;
  watchdog watchdog_;
  terminal_input input_;
  process_tree tree_; ///< After the input, whose pipe makes no filter of its reader.
  output output_;
  world_list worlds_;
  signal_inbox signals_; ///< After the watchdog, which must not inherit it.
  job_control control_;
  pid_t first_to_exit_ = 0; ///< Since the last reaping.
};

} // namespace

int run_job(const job_request& request, const host_bindings& bindings, record_collector& records) {
  job running(request, records);
  running.start(request, bindings);
  return running.finish();
}

} // namespace herald::launcher
