#include "api/tools/mpiexec/signal_inbox.hpp"

#include <sys/signalfd.h>

namespace herald::launcher {

signal_inbox::signal_inbox(std::initializer_list<int> also) {
  sigset_t handled;
  sigemptyset(&handled);
  for (const int each :
       {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGPIPE}) {
    struct sigaction action{};
    ::sigaction(each, nullptr, &action);
    if (each != SIGHUP || action.sa_handler != SIG_IGN) sigaddset(&handled, each); // Honour nohup.
  }
  for (const int each : also) sigaddset(&handled, each);
  std::signal(SIGCHLD, SIG_DFL);
  ::sigprocmask(SIG_BLOCK, &handled, &original_mask_);
  file_ = memory::descriptor(
      memory::checked(::signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK), "watching signals"));
}

/// What comes after the job can be interrupted again. A closed pipe stays an error of the write.
signal_inbox::~signal_inbox() {
  sigaddset(&original_mask_, SIGPIPE);
  ::sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

std::optional<signal_inbox::arrival> signal_inbox::take() const {
  signalfd_siginfo info{};
  if (::read(file_.get(), &info, sizeof info) <= 0) return std::nullopt;
  return arrival{static_cast<int>(info.ssi_signo), static_cast<pid_t>(info.ssi_pid)};
}

} // namespace herald::launcher
