#include "transport/tcp/socket.hpp"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <sys/ioctl.h>

#include <algorithm>

#include <fmt/core.h>

namespace herald::transport::tcp {
namespace {

using memory::checked;

memory::socket new_socket(const ip_address& where) {
  memory::socket made(memory::open_socket(where.raw()->sa_family, SOCK_STREAM | SOCK_NONBLOCK));
  checked(made.get(), "creating a socket");
  return made;
}

void set(const memory::socket& target, int level, int option, long value) {
  const auto number = static_cast<int>(value);
  ::setsockopt(target.get(), level, option, &number, sizeof number);
}

long tcp_option(const memory::socket& target, int option) {
  int number = 0;
  socklen_t length = sizeof number;
  ::getsockopt(target.get(), IPPROTO_TCP, option, &number, &length);
  return number;
}

int queued_bytes(const memory::socket& connection, unsigned long queue) {
  int bytes = 0;
  return ::ioctl(connection.get(), queue, &bytes) == 0 ? bytes : 0;
}

} // namespace

memory::socket listen_at(const ip_address& where, port_range ports) {
  for (unsigned port = ports.first;; ++port) {
    const ip_address next = port == 0 ? where : where.with_port(static_cast<std::uint16_t>(port));
    memory::socket listener = new_socket(next);
    set(listener, SOL_SOCKET, SO_REUSEADDR,
        1); // Closed connections must not keep a restart waiting.
    if (::bind(listener.get(), next.raw(), next.length()) == 0 &&
        ::listen(listener.get(), SOMAXCONN) == 0)
      return listener;
    const int error = errno;
    if (error == EADDRINUSE && port < ports.last) continue;
    const std::string range =
        port > ports.first ? fmt::format(" and every port from {}", ports.first) : "";
    throw std::system_error(error, std::generic_category(), "listening at " + next.text() + range);
  }
}

memory::socket dial(const ip_address& where) {
  memory::socket connection = new_socket(where);
  if (::connect(connection.get(), where.raw(), where.length()) != 0 && errno != EINPROGRESS)
    throw std::system_error(errno, std::generic_category());
  return connection;
}

bool leads_to_own_address(const memory::socket& connection) {
  const std::optional<ip_address> other = ip_address::of_peer(connection.get());
  return other && (other->is_loopback() || other->shares_prefix(ip_address::of(connection.get()),
                                                                other->is_v6() ? 128 : 32));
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

std::int32_t keepalive_seconds(const memory::socket& connection) {
  return static_cast<std::int32_t>(tcp_option(connection, TCP_KEEPIDLE));
}

void hasten_keepalives(const memory::socket& connection, std::int32_t seconds) {
  constexpr long most_probes = 127; // The kernel's limit.
  const long idle = keepalive_seconds(connection);
  if (seconds <= 0 || seconds >= idle) return;
  const long probing =
      idle - seconds + tcp_option(connection, TCP_KEEPINTVL) * tcp_option(connection, TCP_KEEPCNT);
  const long interval = std::max(seconds / 4L, (probing + most_probes - 1) / most_probes);
  set(connection, IPPROTO_TCP, TCP_KEEPIDLE, seconds);
  set(connection, IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set(connection, IPPROTO_TCP, TCP_KEEPCNT, probing / interval);
}

delivery delivery_monitor::check(const memory::socket& connection, clock::duration timeout,
                                 clock::time_point now) {
  if (queued_bytes(connection, SIOCOUTQ) == 0) return delivery::complete;
  tcp_info facts{};
  socklen_t length = sizeof facts;
  ::getsockopt(connection.get(), IPPROTO_TCP, TCP_INFO, &facts, &length);

  // A peer sends no keepalives while it waits for this side to read. So that time does not count,
  // and nor does a long gap between checks, in which this process may have been stopped.
  const bool has_heard = std::exchange(segments_in_, facts.tcpi_segs_in) != facts.tcpi_segs_in ||
                         facts.tcpi_segs_in == 0 || queued_bytes(connection, SIOCINQ) != 0;
  const clock::duration gap = std::min(now - std::exchange(checked_at_, now), timeout / 2);
  silence_ = has_heard ? clock::duration::zero() : silence_ + gap;

  const bool asked_again = facts.tcpi_retransmits >= 2 || facts.tcpi_probes >= 2;
  const bool long_ago = std::chrono::milliseconds(facts.tcpi_last_ack_recv) >= timeout;
  return (asked_again && long_ago) || silence_ >= timeout ? delivery::silent : delivery::under_way;
}

} // namespace herald::transport::tcp
