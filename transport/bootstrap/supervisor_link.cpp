#include "transport/bootstrap/supervisor_link.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <chrono>
#include <cstdlib>

#include <fmt/core.h>

#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::transport {

/// A wrapper may have closed the descriptor, and then its number may stand for another file.
supervisor_link::supervisor_link() {
  const char* value = std::getenv(supervisor_variable);
  const std::string_view address = value != nullptr ? value : "";
  const int socket = pmi::parse_integer(address.substr(0, address.find(':'))).value_or(-1);
  if (socket < 0 || supervisor_address(socket) != address) return;
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  socket_ = socket;
}

bool supervisor_link::tell(const std::string& line) const {
  return socket_ >= 0 && pmi::try_send_line(socket_, line);
}

std::string supervisor_address(int socket) {
  struct stat facts {};
  const bool is_socket = ::fstat(socket, &facts) == 0 && S_ISSOCK(facts.st_mode);
  return is_socket ? fmt::format("{}:{}", socket, facts.st_ino) : "";
}

std::string loss_report(std::optional<unsigned> rank) {
  return fmt::format("cmd=herald_lost time={}{}",
                     std::chrono::steady_clock::now().time_since_epoch().count(),
                     rank ? fmt::format(" peer={}", *rank) : "");
}

std::string abort_request(int status, bool caused_by_peer) {
  return fmt::format("cmd=abort exitcode={}{}", status, caused_by_peer ? " cause=peer" : "");
}

} // namespace herald::transport
