#pragma once

// What a runtime tells its peers about the ways to reach it: `name:scope/address;` for each
// transport. Two runtimes can use a transport if their scopes for it are equal.

#include <optional>
#include <string>

#include "actors/directory.hpp"

namespace herald::actors {

/// For ranks. It holds a key. `gateway_address` takes the place of the one that was offered.
std::string card_for(const directory& actors, std::string_view gateway_address = {});

/// One transport's part of a card.
std::string entry_for(const transport::offer& offer, std::string_view address);

/// Equal on the cards of runtimes that share memory. Empty if its owner shares none.
std::string_view scope_on(std::string_view card);

/// For a guest, once it has proved the key: the transports that would suit it better than the one
/// it came by. Each address ends with the id that this runtime knows the guest by.
std::string introduction_for(const directory& actors, peer_id guest);

struct way_there {
  std::size_t transport;
  std::string address;
};

/// The first of our transports, from `first` on, that reaches the owner of `card`.
std::optional<way_there> best_way(const directory& actors, std::string_view card,
                                  bool is_self = false, std::size_t first = 0);

/// Says why there is none.
std::string explain_no_way(const directory& actors, std::string_view card);

/// The address on `card` for the transport that takes guests, and with them inquiries.
std::optional<std::string> gateway_address_in(const directory& actors, std::string_view card);

} // namespace herald::actors
