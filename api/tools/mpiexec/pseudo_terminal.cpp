#include "api/tools/mpiexec/pseudo_terminal.hpp"

#include <fcntl.h>
#include <termios.h>

#include <cstdlib>

namespace herald::launcher {

std::optional<winsize> output_terminal() {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size;
}

pipe_ends open_output_channel(const std::optional<winsize>& terminal) {
  if (!terminal) return {};
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  memory::descriptor master(::posix_openpt(flags));
  if (!master || ::unlockpt(master.get()) != 0) return {};
  memory::descriptor slave(::ioctl(master.get(), TIOCGPTPEER, flags));
  termios modes{};
  if (!slave || ::tcgetattr(slave.get(), &modes) != 0) return {};
  ::cfmakeraw(&modes);
  if (::tcsetattr(slave.get(), TCSANOW, &modes) != 0) return {};
  ::ioctl(slave.get(), TIOCSWINSZ, &*terminal);
  return {std::move(master), std::move(slave)};
}

} // namespace herald::launcher
