#pragma once

// The settings that say where to listen.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "transport/ip_address.hpp"

namespace herald::transport::tcp {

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
  std::vector<ip_address> addresses(bool this_host_only) const;

private:
  struct subnet {
    ip_address base;
    unsigned bits;
  };
  struct entry {
    std::string name;
    std::optional<subnet> network; ///< Set if it is no name.
  };

  /// The place of the first entry that matches, or the number of entries.
  std::size_t place_of(std::string_view name, const ip_address& where) const;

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
