#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace herald::transport::tcp {

/// An IPv4 or IPv6 address with a port.
class address {
public:
  explicit address(const sockaddr& raw);

  /// Reads `host:port`, where an IPv6 address goes in brackets. A name may take a while to look up,
  /// unless `numeric` forbids names. Throws `std::invalid_argument` if that gives no address.
  static std::vector<address> resolve(std::string_view text, bool numeric = false);

  /// A socket's own end.
  static address of(int socket);

  const sockaddr* raw() const { return &raw_.any; }
  socklen_t length() const { return is_v6() ? sizeof raw_.v6 : sizeof raw_.v4; }
  bool is_v6() const { return raw_.any.sa_family == AF_INET6; }

  address with_port(std::uint16_t port) const;

  /// True if the first `bits` bits of the two hosts agree.
  bool shares_prefix(const address& other, unsigned bits) const;

  /// In the form that `resolve` reads.
  std::string text() const;

private:
  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
  } raw_{};
};

/// Which of the host's addresses to use: a list of interface names and subnets, or after `^` those
/// to leave out. By default, all.
class interface_choice {
public:
  interface_choice() = default;

  /// Throws `std::invalid_argument`.
  explicit interface_choice(std::string_view list);

  /// The chosen addresses of interfaces that are up, in the list's order, and then IPv4 first.
  /// Loopback is among them only if it is named or there is no other. With `this_host_only` there
  /// is one loopback address and no more.
  std::vector<address> addresses(bool this_host_only) const;

private:
  struct subnet {
    address base;
    unsigned bits;
  };
  struct entry {
    std::string name;
    std::optional<subnet> network; ///< Set if it is no name.
  };

  /// The place of the first entry that matches, or the number of entries.
  std::size_t place_of(std::string_view name, const address& where) const;

  bool excludes_ = true;
  std::vector<entry> entries_;
};

/// The ports to listen on. 0 leaves it to the kernel.
struct port_range {
  port_range() = default;

  /// Reads `any`, `7000` or `7000-7099`. Throws `std::invalid_argument`.
  explicit port_range(std::string_view text);

  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

} // namespace herald::transport::tcp
