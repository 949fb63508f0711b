#include "api/mpi/lifetime/termination.hpp"

#include <fcntl.h>
#include <poll.h>

#include <csignal>

#include "api/mpi/common/failure.hpp"
#include "transport/bootstrap/launcher_sockets.hpp"
#include "transport/shm/socket.hpp"

namespace herald::mpi {
namespace {

/// For the same signal to reach the launcher, which answers no call while it looks.
constexpr int launchers_start_ms = 50;
constexpr int max_hold_ms = 10'000;

std::optional<transport::shm::abstract_name> launcher_name;
pid_t held_process = 0;

/// Returns a socket that becomes readable when the launcher has answered, or -1.
int call_launcher() {
  ::poll(nullptr, 0, launchers_start_ms);
  const int line = ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (::connect(line, launcher_name->get(), launcher_name->length) != 0) return -1;
  ::shutdown(line, SHUT_WR);
  return line;
}

/// The signal's default action is back in force, so the next SIGTERM ends the process.
void on_termination(int number, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  std::signal(number, SIG_DFL); // In case the program's own handler has called this one.
  const bool is_from_outside = ::getpid() == held_process && info->si_pid != ::getppid();
  pollfd answer{is_from_outside ? call_launcher() : -1, POLLIN, 0};
  if (answer.fd >= 0 && *current_call != '\0') {
    // This thread may be the one that answers tools, so it goes back to its wait, and the kernel
    // turns the launcher's answer into the signal.
    ::fcntl(answer.fd, F_SETOWN, held_process);
    ::fcntl(answer.fd, F_SETSIG, number);
    const bool is_armed = ::fcntl(answer.fd, F_SETFL, O_NONBLOCK | O_ASYNC) == 0;
    if (is_armed && ::poll(&answer, 1, 0) == 0) return void(errno = saved_errno);
  } else if (answer.fd >= 0) {
    memory::uninterrupted([&] { return ::poll(&answer, 1, max_hold_ms); });
  }
  ::raise(number);
}

} // namespace

void let_launcher_look_before_termination() {
  const char* const address = std::getenv(transport::handover_variable);
  struct sigaction action {};
  if (address == nullptr || ::sigaction(SIGTERM, nullptr, &action) != 0 ||
      action.sa_handler != SIG_DFL)
    return;
  launcher_name.emplace(address);
  held_process = ::getpid();
  action.sa_sigaction = on_termination;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND | SA_NODEFER | SA_RESTART);
  ::sigaction(SIGTERM, &action, nullptr);
}

} // namespace herald::mpi
