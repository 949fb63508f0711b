#include "transport/bootstrap/supervisor_link.hpp"

#include <chrono>

#include <fmt/core.h>

#include "transport/bootstrap/launcher_sockets.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::transport {

supervisor_link::supervisor_link() : socket_(find_launcher_sockets().supervisor) {}

bool supervisor_link::tell(const std::string& line) const {
  return socket_ >= 0 && pmi::try_send_line(socket_, line);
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
