#pragma once

// What a runtime tells its peers about the ways to reach it: `name:scope/address;` for each
// transport. Two runtimes can use a transport if their scopes for it are equal.

#include <optional>
#include <string>

#include "actors/network/network.hpp"

namespace herald::actors {

/// For ranks. It holds a key. `gateway_address` takes the place of the one that was offered.
std::string addresses_for(const network& net, std::string_view gateway_address = {});

/// One transport's part of an address list.
std::string entry_for(const transport::transport_info& info, std::string_view address);

/// Equal on the address lists of runtimes that share memory. Empty if its owner shares none.
std::string_view scope_on(std::string_view addresses);

/// For a client, once it has proved the key: the transports that would suit it better than the one
/// it came by.
std::string introduction_for(const network& net, peer_id client);

struct way_there {
  std::size_t transport;
  std::string address;
};

/// The first of our transports, from `first` on, that reaches the owner of `addresses`.
std::optional<way_there> best_way(const network& net, std::string_view addresses,
                                  bool is_self = false, std::size_t first = 0);

/// Says why there is none.
std::string explain_no_way(const network& net, std::string_view addresses);

/// The address on `addresses` for the transport that takes clients, and with them inquiries.
std::optional<std::string> gateway_address_in(const network& net, std::string_view addresses);

} // namespace herald::actors
