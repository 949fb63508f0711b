#pragma once

#include <atomic>
#include <chrono>
#include <vector>

#include "memory/os/descriptor.hpp"
#include "transport/credentials.hpp"
#include "transport/ip_address.hpp"
#include "transport/peer.hpp"

namespace herald::transport {

/// One side of a service: the server's listening socket, or the addresses that one client connects
/// to. Its peers are no part of the job. Only the atomic fields change once it has been opened.
struct service {
  using time_point = std::chrono::steady_clock::time_point;

  bool is_client() const { return !listener; }

  credentials proof;
  memory::socket listener; ///< Shutting it down ends the listening.
  bool for_ranks = false;  ///< It listens for ranks, which are full peers, and not for clients.

  // A client's.
  std::vector<ip_address> addresses;
  time_point not_before;
  time_point retry_until; ///< If set, a call that fails is made again until then, and no longer.

  /// The most that a client may send at once. A client learns it as it connects.
  std::atomic<std::uint64_t> max_message_bytes{~std::uint64_t{0}};

  // For the layer above.
  std::uint64_t context = 0;
  bool only_calls = false; ///< It takes no messages, and tells of no events.
  std::atomic<bool> accepting{true};
  std::atomic<bool> closed{false};
  std::atomic<bool> wants_events{false};
  departure ending; ///< Of a client's link. It is written once, before `has_ended`.
  std::atomic<bool> has_ended{false};
};

} // namespace herald::transport
