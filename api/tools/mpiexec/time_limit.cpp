#include "api/tools/mpiexec/time_limit.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstdio>

#include "api/tools/mpiexec/process.hpp"

namespace herald::launcher {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// How long a launcher has to end its ranks on all hosts.
constexpr auto grace = 5s;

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

int run_with_time_limit(const program& launcher, std::chrono::duration<double> limit) {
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
  const auto span = std::chrono::duration_cast<std::chrono::nanoseconds>(limit);
  if (const std::optional<int> status = await(child, signals, span)) return *status;
  ::kill(child, SIGTERM);
  if (!await(child, signals, grace)) ::kill(child, SIGKILL);
  std::fputs("mpiexec: the job was ended by its timeout\n", stderr);
  return timeout_status;
}

} // namespace herald::launcher
