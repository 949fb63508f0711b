#include "api/mpi/lifetime/termination.hpp"

#include <fcntl.h>
#include <poll.h>

#include <atomic>
#include <chrono>
#include <csignal>

#include "api/mpi/common/failure.hpp"
#include "transport/bootstrap/launcher_sockets.hpp"
#include "transport/shm/socket.hpp"

namespace herald::mpi {
namespace {

using std::chrono::steady_clock;

/// For the same signal to reach the launcher, which answers no call while it looks.
constexpr int launchers_start_ms = 50;
constexpr int max_hold_ms = 10'000;

/// On several hosts, mpiexec passes its own SIGTERM on through another launcher. So a second one
/// within this time does not end a rank that is held.
constexpr std::chrono::seconds repeat_time(2);

std::optional<transport::shm::abstract_name> launcher_name;
pid_t held_process = 0;
std::atomic<steady_clock::time_point> held_since;

/// Returns a socket that becomes readable when the launcher has answered, or -1.
int call_launcher() {
  ::poll(nullptr, 0, launchers_start_ms);
  const int line = ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (::connect(line, launcher_name->get(), launcher_name->length) != 0) return -1;
  ::shutdown(line, SHUT_WR);
  return line;
}

void on_termination(int number, siginfo_t* info, void* context);

void install_handler() {
  struct sigaction action{};
  action.sa_sigaction = on_termination;
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART;
  ::sigaction(SIGTERM, &action, nullptr);
}

/// Returns true if the launcher's answer will come as another signal.
bool hold() {
  install_handler(); // In case the program's own handler has called ours.
  pollfd answer{call_launcher(), POLLIN, 0};
  if (answer.fd < 0) return false;
  if (*current_call == '\0') {
    memory::uninterrupted([&] { return ::poll(&answer, 1, max_hold_ms); });
    return false;
  }
  // This thread may be the one that answers tools, so it goes back to its wait.
  ::fcntl(answer.fd, F_SETOWN, held_process);
  ::fcntl(answer.fd, F_SETSIG, SIGTERM);
  return ::fcntl(answer.fd, F_SETFL, O_NONBLOCK | O_ASYNC) == 0 && ::poll(&answer, 1, 0) == 0;
}

void on_termination(int number, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  const steady_clock::time_point now = steady_clock::now();
  const bool is_from_outside =
      ::getpid() == held_process && info->si_code <= 0 && info->si_pid != ::getppid();
  steady_clock::time_point since{};
  if (is_from_outside &&
      (held_since.compare_exchange_strong(since, now) ? hold() : now < since + repeat_time))
    return void(errno = saved_errno);
  std::signal(number, SIG_DFL);
  ::raise(number);
}

} // namespace

void let_launcher_look_before_termination() {
  const char* const address = std::getenv(transport::handover_variable);
  struct sigaction action{};
  if (address == nullptr || ::sigaction(SIGTERM, nullptr, &action) != 0 ||
      action.sa_handler != SIG_DFL)
    return;
  launcher_name.emplace(address);
  held_process = ::getpid();
  install_handler();
}

} // namespace herald::mpi
