#pragma once

#include <ranges>
#include <stdexcept>

#include "transport/ip_address.hpp"
#include "transport/secret_key.hpp"

namespace herald::transport::tcp {

/// What a rank's `transport_info` says: its key, and then each of its addresses after a comma.
struct rank_address {
  /// For a rank that can dial, but cannot be dialled.
  static constexpr const char* no_port = "-";

  /// Throws `std::invalid_argument`.
  static rank_address parse(std::string_view text) {
    if (text == no_port)
      throw std::invalid_argument(
          "it has opened no port, since its launcher says that the job is on one host");
    const std::size_t comma = std::min(text.find(','), text.size());
    rank_address found{secret_key::from_hex(text.substr(0, comma)), {}};
    for (const auto part : text.substr(comma) | std::views::split(',') | std::views::drop(1))
      found.addresses.push_back(ip_address::resolve({part.begin(), part.end()}, true).front());
    return found;
  }

  secret_key secret;
  std::vector<ip_address> addresses;
};

} // namespace herald::transport::tcp
