#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace herald::transport {

/// An IPv4 or IPv6 address with a port.
class ip_address {
public:
  explicit ip_address(const sockaddr& raw);

  /// Reads `host:port`, where an IPv6 address goes in brackets. A name may take a while to look up,
  /// unless `numeric` forbids names. Throws `std::invalid_argument` if that gives no address.
  static std::vector<ip_address> resolve(std::string_view text, bool numeric = false);

  /// The same for a host alone. The ports are 0.
  static std::vector<ip_address> look_up(const std::string& host, bool numeric);

  /// A socket's own end.
  static ip_address of(int socket);

  /// Its other end, if it is connected.
  static std::optional<ip_address> of_peer(int socket);

  const sockaddr* raw() const { return &raw_.any; }
  socklen_t length() const { return is_v6() ? sizeof raw_.v6 : sizeof raw_.v4; }
  bool is_v6() const { return raw_.any.sa_family == AF_INET6; }
  bool is_loopback() const;

  ip_address with_port(std::uint16_t port) const;

  /// True if the first `bits` bits of the two hosts agree.
  bool shares_prefix(const ip_address& other, unsigned bits) const;

  /// In the form that `resolve` reads.
  std::string text() const;

private:
  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
  } raw_{};
};

} // namespace herald::transport
