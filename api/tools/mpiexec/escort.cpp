#include "api/tools/mpiexec/escort.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>

#include "api/tools/mpiexec/output.hpp"
#include "api/tools/mpiexec/process.hpp"

namespace herald::launcher {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// How long a launcher has to end its ranks on all hosts.
constexpr auto launchers_grace = 5s;

/// How long the explanation may take to be made, and to come through the other launcher.
constexpr auto time_to_explain = 3s;

/// When the job's time is up, in nanoseconds by the calendar clock.
constexpr const char* deadline_variable = "MPIEXEC_DEADLINE";

std::chrono::nanoseconds calendar_time() {
  return std::chrono::system_clock::now().time_since_epoch();
}

void explain_unless_ended(pid_t rank, const memory::descriptor& its_end,
                          std::chrono::nanoseconds deadline, speaker role) {
  for (std::chrono::nanoseconds left; (left = deadline - calendar_time()) > 0s;) {
    const timespec span{left / 1s, (left % 1s).count()};
    if (pollfd entry{its_end.get(), POLLIN, 0}; ::ppoll(&entry, 1, &span, nullptr) > 0) return;
  }
  std::fputs(explanation_of(rank, role).c_str(), stderr);
}

/// Returns the child's exit status, or nothing if `limit` passes first.
std::optional<int> await(pid_t child, const sigset_t& signals, std::chrono::nanoseconds limit) {
  const steady_clock::time_point deadline = steady_clock::now() + limit;
  for (int status = 0;;) {
    if (::waitpid(child, &status, WNOHANG) == child)
      return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    const std::chrono::nanoseconds left = deadline - steady_clock::now();
    if (left <= 0s) return std::nullopt;
    const timespec span{left / 1s, (left % 1s).count()};
    siginfo_t info{};
    const int number = ::sigtimedwait(&signals, &info, &span);
    // What a terminal sends has reached the child too.
    if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL) ::kill(child, number);
  }
}

} // namespace

int escort(const program& launcher, std::optional<std::chrono::duration<double>> limit) {
  constexpr std::chrono::years for_good(100);
  const auto span = std::chrono::duration_cast<std::chrono::nanoseconds>(limit.value_or(for_good));
  ::unsetenv(deadline_variable);
  if (limit)
    ::setenv(deadline_variable, std::to_string((calendar_time() + span).count()).c_str(), 1);

  sigset_t signals;
  sigset_t original;
  sigemptyset(&signals);
  for (const int each : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2})
    sigaddset(&signals, each);
  std::signal(SIGCHLD, SIG_DFL);
  ::sigprocmask(SIG_BLOCK, &signals, &original);

  const pid_t child = memory::checked(::fork(), "starting a process");
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::sigprocmask(SIG_SETMASK, &original, nullptr);
    become_program(launcher); // If this throws, the child reports it and exits, as `main` does.
  }

  const std::optional<int> status = await(child, signals, span + time_to_explain);
  if (!status) {
    ::kill(child, SIGTERM);
    if (!await(child, signals, launchers_grace)) ::kill(child, SIGKILL);
  }
  ::sigprocmask(SIG_SETMASK, &original, nullptr);
  if (status) return *status;
  say_in_haste("mpiexec: the job was ended by its timeout\n");
  return timeout_status;
}

void explain_at_time_limit(speaker role) {
  const char* deadline = std::getenv(deadline_variable);
  if (deadline == nullptr) return;
  const pid_t rank = ::getpid();
  const memory::descriptor its_end(static_cast<int>(::syscall(SYS_pidfd_open, rank, 0)));
  if (!its_end) return;
  // A grandchild, so that the program finds no child that it did not start.
  if (const pid_t child = ::fork(); child != 0) {
    if (child > 0) ::waitpid(child, nullptr, 0);
    return;
  }
  if (::fork() == 0)
    explain_unless_ended(rank, its_end, std::chrono::nanoseconds(std::atoll(deadline)), role);
  std::_Exit(0);
}

} // namespace herald::launcher
