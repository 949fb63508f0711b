#include "actors/metrics/rank_socket.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <fmt/core.h>

#include "memory/os/installed_program.hpp"

namespace herald::actors {
namespace {

/// Returns a socket on which `bind` or `connect` has succeeded, or none.
memory::descriptor at_name_of(std::string_view job, unsigned rank, decltype(::connect)& call) {
  sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
  fmt::format("herald {} of {}", rank, job).copy(&name.sun_path[1], sizeof name.sun_path - 1);
  memory::descriptor socket = memory::open_socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK);
  if (call(socket.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0) {
    const int cause = errno;
    socket = {};
    errno = cause;
  }
  return socket;
}

/// Yama lets a child trace its parent only with leave. That replaces any which the program has
/// given, so it is given only if it is needed.
std::optional<std::string> own_stacks() {
  const std::vector<std::string> command{"unwind", std::to_string(::getpid())};
  std::optional<std::string> stacks = memory::run_herald(command);
  if (stacks || ::prctl(PR_SET_PTRACER, ::getpid()) != 0) return stacks;
  stacks = memory::run_herald(command);
  ::prctl(PR_SET_PTRACER, 0);
  return stacks;
}

} // namespace

memory::descriptor listen_as_rank(std::string_view job, unsigned rank) {
  memory::descriptor listener = at_name_of(job, rank, ::bind);
  return listener && ::listen(listener.get(), 8) == 0 ? std::move(listener) : memory::descriptor();
}

bool shows_sign_of_life(std::string_view job, unsigned rank) {
  return at_name_of(job, rank, ::connect) || errno == EAGAIN; // A stopped rank's backlog fills.
}

memory::descriptor ask_for_stacks(std::string_view job, unsigned rank) {
  memory::descriptor line = at_name_of(job, rank, ::connect);
  if (line && ::send(line.get(), "?", 1, MSG_NOSIGNAL) == 1) return line;
  return {};
}

void give_stacks(const memory::descriptor& tool) {
  const timeval patience{2, 0};
  ::fcntl(tool.get(), F_SETFL, 0);
  for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO})
    ::setsockopt(tool.get(), SOL_SOCKET, direction, &patience, sizeof patience);
  if (char wish = 0; ::recv(tool.get(), &wish, 1, 0) != 1) return;
  const std::string stacks = own_stacks().value_or("");
  ::send(tool.get(), stacks.data(), stacks.size(), MSG_NOSIGNAL);
}

bool is_trusted(const memory::descriptor& connection) {
  ucred peer{};
  socklen_t bytes = sizeof peer;
  return ::getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
         (peer.uid == ::geteuid() || peer.uid == 0);
}

} // namespace herald::actors
