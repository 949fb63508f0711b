#pragma once

#include <atomic>
#include <chrono>
#include <vector>

#include "memory/os/descriptor.hpp"
#include "transport/ip_address.hpp"
#include "transport/secret_key.hpp"

namespace herald::transport {

/// One side of a service: the server's listening socket, or the addresses that one client connects
/// to. Its peers are no part of the job. Only the flags change once it has been opened.
struct service {
  bool is_client() const { return !listener; }

  secret_key secret;
  memory::socket listener;           ///< Shutting it down ends the listening.
  std::vector<ip_address> addresses; ///< Where a client calls.
  std::chrono::steady_clock::time_point
      retry_until;        ///< Until then, a client that fails calls again.
  bool for_ranks = false; ///< It listens for ranks, which are full peers, and not for clients.

  std::uint64_t context = 0; ///< For the layer above, like the rest.
  std::atomic<bool> accepting{true};
  std::atomic<bool> closed{false};
  std::atomic<bool> wants_events{false};
};

} // namespace herald::transport
