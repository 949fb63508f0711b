#include "transport/bootstrap/launcher_sockets.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <cstdlib>

#include <fmt/core.h>

#include "transport/bootstrap/environment.hpp"
#include "transport/bootstrap/pmi_wire.hpp"
#include "transport/shm/socket.hpp"

namespace herald::transport {
namespace {

// The number of a descriptor that was closed may stand for another file by now.

bool leads_to_another_process(int socket) {
  sockaddr_storage address{};
  socklen_t address_bytes = sizeof address;
  ucred peer{};
  socklen_t peer_bytes = sizeof peer;
  // A launcher makes a pair, whose ends have no names.
  return ::getpeername(socket, reinterpret_cast<sockaddr*>(&address), &address_bytes) == 0 &&
         address.ss_family == AF_UNIX && address_bytes == sizeof address.ss_family &&
         ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_bytes) == 0 &&
         peer.pid != ::getpid();
}

int inherited_supervisor_socket() {
  const char* value = std::getenv(supervisor_variable);
  const std::string_view address = value != nullptr ? value : "";
  const int socket = pmi::parse_integer(address.substr(0, address.find(':'))).value_or(-1);
  if (socket < 0 || supervisor_address(socket) != address) return -1;
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  return socket;
}

/// Gets nothing if mpiexec is out of reach, or if another process is this rank.
std::pair<memory::descriptor, memory::descriptor> ask_again(const char* address) try {
  const shm::link_socket line = shm::link_socket::dial(address);
  line.greet({.sender = {is_set("PMI_RANK") ? number_in("PMI_RANK") : 0, 0}}, {});
  pollfd answer{line.fd(), POLLIN, 0};
  memory::uninterrupted([&] { return ::poll(&answer, 1, -1); });
  handover given{};
  shm::fd_message got = line.receive(shm::bytes_in(given));
  if (got.files.empty() || got.lacks_files) return {};
  return {given.has_pmi ? std::move(got.files.front()) : memory::descriptor(),
          given.has_supervisor ? std::move(got.files.back()) : memory::descriptor()};
} catch (const std::system_error&) {
  return {};
}

launcher_sockets look_for_sockets() {
  launcher_sockets found{is_set("PMI_FD") ? static_cast<int>(number_in("PMI_FD")) : -1,
                         inherited_supervisor_socket()};
  const char* const address = std::getenv(handover_variable);
  if (address == nullptr) return found;
  const bool lacks_pmi = found.pmi >= 0 && !leads_to_another_process(found.pmi);
  const bool lacks_supervisor = is_set(supervisor_variable) && found.supervisor < 0;
  // A launcher that runs inside a rank gives its own ranks a good PMI_FD, and no supervisor.
  if (found.pmi >= 0 ? !lacks_pmi : !lacks_supervisor) return found;
  const auto [pmi, supervisor] = ask_again(address);
  if (lacks_pmi) found.pmi = ::fcntl(pmi.get(), F_DUPFD_CLOEXEC, 3);
  if (lacks_supervisor) found.supervisor = ::fcntl(supervisor.get(), F_DUPFD_CLOEXEC, 3);
  return found;
}

} // namespace

const launcher_sockets& find_launcher_sockets() {
  static const launcher_sockets found = look_for_sockets();
  return found;
}

std::string supervisor_address(int socket) {
  struct stat facts{};
  const bool is_socket = ::fstat(socket, &facts) == 0 && S_ISSOCK(facts.st_mode);
  return is_socket ? fmt::format("{}:{}", socket, facts.st_ino) : "";
}

} // namespace herald::transport
