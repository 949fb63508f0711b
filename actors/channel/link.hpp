#pragma once

#include <memory>

#include "actors/channel/budget.hpp"
#include "actors/channel/inflow.hpp"
#include "actors/channel/traffic_counters.hpp"
#include "actors/network/network.hpp"

namespace herald::actors {

/// What one protocol's channel keeps for one peer. It stays in place, unless the peer is outside
/// the job and has left.
struct link {
  /// Why frames from this peer cannot take the shortest path, as bits.
  enum detour : std::uint8_t {
    is_client = 1,   ///< It is not trusted.
    mid_message = 2, ///< Its next frame continues `rest`.
    ignored = 4,     ///< It has been lost, or is being hung up on.
  };

  explicit link(peer_id id) : peer(id) {}

  bool has(detour which) const { return (detours & which) != 0; }
  bool has_route() const { return carrier != nullptr && parked == 0; }

  peer_id peer;
  std::uint8_t detours = 0;
  enum class asking : std::uint8_t { no, asked, denied } for_credit = asking::no;
  bool was_denied = false;    ///< This side has refused the peer credit.
  bool was_capped = false;    ///< The same, since it is a client that is over its limit.
  bool rest_in_place = false; ///< The transport may read `rest` straight into its buffer.

  // Sending.
  std::int64_t credit = 0;
  std::uint64_t sent = 0;                   ///< The protocol's count of messages.
  chain<operation> waiting;                 ///< The protocol's sends that wait for credit.
  const transport_ports* carrier = nullptr; ///< The connection manager's route, cached.
  port<try_frame> attempt;                  ///< The carrier's, with one step less to reach it.
  std::size_t parked = 0; ///< Frames with the connection manager. Later ones must follow them.
  const peer_failure* failure = nullptr; ///< Why there is no route any more.
  traffic_counters::row traffic;

  // Receiving.
  budget::account debt{};
  std::uint64_t received = 0; ///< The protocol's count of messages.
  inflow rest;

  std::size_t frames_out = 0;
  chain<outgoing> bounced;                 ///< Failed frames that came back before the reason did.
  std::array<chain_link<link>, 1> links{}; ///< Among those whose windows are from the pool.
};

} // namespace herald::actors
