#include "api/tools/mpiexec/other_launcher.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <fmt/core.h>

#include "api/tools/mpiexec/rank_reports.hpp"
#include "transport/bootstrap/environment.hpp"

namespace herald::launcher {
namespace {

/// How long a launcher has to end its ranks on all hosts.
constexpr std::chrono::seconds launchers_grace{5};

/// The signal on which it kills its job at once. Hydra's proxies do that when it has gone.
int stop_signal_of(cluster_launcher kind) {
  return kind == cluster_launcher::hydra ? SIGKILL : SIGTERM;
}

} // namespace

other_launcher::other_launcher(const program& command, cluster_launcher kind)
    : command_(command), kind_(kind) {
  const std::string beside = std::filesystem::path(command.arguments.front()).parent_path();
  if (kind == cluster_launcher::srun)
    scancel_ = find_program("scancel", fmt::format("{}:{}", beside, command.variable("PATH")));
}

bool other_launcher::carries_reports() const {
  constexpr std::array redirections{"SRUN_OUTPUT", "SRUN_ERROR", "SLURM_STDOUTMODE",
                                    "SLURM_STDERRMODE"};
  return kind_ != cluster_launcher::srun ||
         (scancel_ && std::ranges::none_of(redirections, transport::is_set));
}

void other_launcher::start(int input, int error, const sigset_t& signal_mask) {
  process_ = memory::checked(::fork(), "starting a process");
  if (process_ != 0) return;
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, stop_signal_of(kind_));
  leave_terminal(); // So ssh fails if it would ask for a password.
  ::dup2(input, STDIN_FILENO);
  ::dup2(error, STDERR_FILENO);
  become_program(command_, signal_mask);
}

std::optional<int> other_launcher::reap() {
  int status = 0;
  for (pid_t child = 0; !status_ && (child = ::waitpid(-1, &status, WNOHANG)) > 0;) {
    if (child == process_)
      status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (child == releasing_scancel_ && status != 0) stop_after(launchers_grace);
  }
  return status_;
}

void other_launcher::signal_ranks(int number, const std::string& step) {
  if (kind_ == cluster_launcher::hydra) // It would die of SIGHUP.
    return void(::kill(process_, number == SIGHUP ? SIGTERM : number));
  if (kind_ == cluster_launcher::prrte)
    return void(::kill(process_, number == release_signal ? number : ending_signal));
  if (!scancel_) return;
  const pid_t child = memory::checked(::fork(), "starting a process");
  if (number == release_signal) releasing_scancel_ = child;
  if (child != 0) return;
  // It complains of a step that has just ended.
  ::dup2(::open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
  program scancel;
  scancel.arguments = {*scancel_, fmt::format("--signal={}", number), step};
  sigset_t none;
  sigemptyset(&none);
  ::setpgid(0, 0);
  become_program(scancel, none);
}

void other_launcher::pass_on(int number) const {
  if (number == SIGUSR2 && kind_ == cluster_launcher::hydra) return; // It would die of that too.
  ::kill(number == SIGTSTP || number == SIGCONT ? -process_ : process_, number);
}

void other_launcher::stop_after(clock::duration delay) {
  if (kill_at_ == never) stop_at_ = std::min(stop_at_, clock::now() + delay);
}

clock::time_point other_launcher::keep_deadlines() {
  const clock::time_point now = clock::now();
  if (now >= stop_at_) {
    stop_at_ = never;
    kill_at_ = now + launchers_grace;
    ::kill(process_, stop_signal_of(kind_));
  } else if (now >= kill_at_) {
    kill_at_ = never;
    ::kill(process_, SIGKILL);
  }
  return std::min(stop_at_, kill_at_);
}

} // namespace herald::launcher
