#include "transport/tcp/socket.hpp"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <algorithm>

#include <fmt/core.h>

namespace herald::transport::tcp {
namespace {

using memory::checked;

memory::socket new_socket(const address& where) {
  return memory::socket(memory::descriptor(
      checked(::socket(where.raw()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
              "creating a socket")));
}

void set(const memory::socket& target, int level, int option, long value) {
  const auto number = static_cast<int>(value);
  ::setsockopt(target.get(), level, option, &number, sizeof number);
}

} // namespace

memory::socket listen_at(const address& where, port_range ports) {
  for (unsigned port = ports.first;; ++port) {
    const address next = port == 0 ? where : where.with_port(static_cast<std::uint16_t>(port));
    memory::socket door = new_socket(next);
    set(door, SOL_SOCKET, SO_REUSEADDR, 1); // Closed connections must not keep a restart waiting.
    if (::bind(door.get(), next.raw(), next.length()) == 0 && ::listen(door.get(), SOMAXCONN) == 0)
      return door;
    const int error = errno;
    if (error == EADDRINUSE && port < ports.last) continue;
    const std::string range =
        port > ports.first ? fmt::format(" and every port from {}", ports.first) : "";
    throw std::system_error(error, std::generic_category(), "listening at " + next.text() + range);
  }
}

memory::socket dial(const address& where) {
  memory::socket connection = new_socket(where);
  if (::connect(connection.get(), where.raw(), where.length()) != 0 && errno != EINPROGRESS)
    throw std::system_error(errno, std::generic_category());
  return connection;
}

void prepare(const memory::socket& connection, clock::duration timeout) {
  constexpr long longest = 32767; // The kernel's limit.
  const long seconds =
      std::clamp(std::chrono::floor<std::chrono::seconds>(timeout).count(), 2L, longest);
  const long interval = std::max(seconds / 8, 1L);
  const long probes = std::min(seconds / 2, 4L);
  set(connection, IPPROTO_TCP, TCP_NODELAY, 1);
  set(connection, IPPROTO_TCP, TCP_KEEPIDLE, seconds - probes * interval);
  set(connection, IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set(connection, IPPROTO_TCP, TCP_KEEPCNT, probes);
  set(connection, SOL_SOCKET, SO_KEEPALIVE, 1);
}

delivery delivery_on(const memory::socket& connection, clock::duration timeout) {
  int outstanding = 0;
  if (::ioctl(connection.get(), SIOCOUTQ, &outstanding) != 0 || outstanding == 0)
    return delivery::complete;
  tcp_info facts{};
  socklen_t length = sizeof facts;
  ::getsockopt(connection.get(), IPPROTO_TCP, TCP_INFO, &facts, &length);
  const bool asked_again = facts.tcpi_retransmits >= 2 || facts.tcpi_probes >= 2;
  const bool long_ago = std::chrono::milliseconds(facts.tcpi_last_ack_recv) >= timeout;
  return asked_again && long_ago ? delivery::silent : delivery::under_way;
}

} // namespace herald::transport::tcp
