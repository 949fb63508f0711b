#pragma once

#include <atomic>
#include <vector>

#include "transport/tcp/key.hpp"
#include "transport/tcp/socket.hpp"

namespace herald::transport {

/// One side of a service: a door that clients come to, or one client's way there. The peers that
/// it brings are guests, and no part of the job. Only the flags change once it has been opened.
struct service {
  bool is_client() const { return !door; }

  tcp::key secret;
  memory::socket door;                 ///< Shutting it down ends the listening.
  std::vector<tcp::address> addresses; ///< Where a client calls.
  tcp::clock::time_point retry_until;  ///< Until then, a client that fails calls again.
  bool for_ranks = false;              ///< It is no service's door: those who come are full peers.

  std::uint64_t context = 0; ///< For the layer above, like the rest.
  std::atomic<bool> accepting{true};
  std::atomic<bool> closed{false};
  std::atomic<bool> wants_events{false};
};

} // namespace herald::transport
