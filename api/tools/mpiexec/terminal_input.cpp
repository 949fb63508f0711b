#include "api/tools/mpiexec/terminal_input.hpp"

#include <climits>

namespace herald::launcher {

terminal_input::terminal_input() {
  if (::isatty(STDIN_FILENO) != 0) relay_.emplace();
}

void terminal_input::started() {
  if (relay_) relay_->reader = {};
}

void terminal_input::join(round& next) {
  if (!relay_) return;
  const int pipe = relay_->writer.get();
  if (!typed_.empty()) {
    return next.on_writable(pipe, [this, pipe] {
      if (::write(pipe, typed_.data(), typed_.size()) < 0) relay_.reset();
      typed_.clear();
    });
  }
  // In the background, what is typed is the shell's. Coming to the front sends no signal.
  if (const pid_t front = ::tcgetpgrp(STDIN_FILENO); front > 0 && front != ::getpgrp()) {
    return next.end_by(clock::now() + std::chrono::milliseconds(250));
  }
  next.on_readable(STDIN_FILENO, [this] {
    typed_.resize(PIPE_BUF); // A writable pipe takes this much at once.
    const ssize_t bytes = ::read(STDIN_FILENO, typed_.data(), typed_.size());
    typed_.resize(static_cast<std::size_t>(std::max<ssize_t>(bytes, 0)));
    if (bytes == 0 || (bytes < 0 && errno != EAGAIN && errno != EINTR)) relay_.reset();
  });
}

} // namespace herald::launcher
