#include "actors/metrics/sign_of_life.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <fmt/core.h>

namespace herald::actors {
namespace {

/// Returns a socket on which `bind` or `connect` has succeeded, or none.
memory::descriptor at_name_of(std::string_view job, unsigned rank, decltype(::connect)& call) {
  sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
  fmt::format("herald {} of {}", rank, job).copy(&name.sun_path[1], sizeof name.sun_path - 1);
  memory::descriptor socket = memory::open_socket(AF_UNIX, SOCK_DGRAM);
  if (call(socket.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) != 0) return {};
  ::shutdown(socket.get(), SHUT_RD); // So it never holds what a stranger sends.
  return socket;
}

} // namespace

memory::descriptor give_sign_of_life(std::string_view job, unsigned rank) {
  return at_name_of(job, rank, ::bind);
}

bool shows_sign_of_life(std::string_view job, unsigned rank) {
  return static_cast<bool>(at_name_of(job, rank, ::connect));
}

} // namespace herald::actors
