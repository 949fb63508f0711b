#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace herald::transport::verbs {

/// Whether links carry their frames as datagrams.
enum class datagram_use : std::uint8_t {
  automatic, ///< At first in a large job, and otherwise once the budget of queue pairs is used up.
  on,        ///< At first.
  off,
};

struct options {
  /// Devices (mlx5_0) or ports (mlx5_0:1): those to use, best first, or else those to leave out.
  std::vector<std::string> devices;
  bool leaves_devices_out = true;

  unsigned rails = 1; ///< The most ports to use, unless they are named.
  std::optional<unsigned> gid_index;
  std::optional<std::uint16_t> partition;
  std::uint8_t traffic_class = 0;
  std::uint8_t service_level = 0;

  std::optional<unsigned> queue_pairs; ///< The most on each rail.
  datagram_use datagrams = datagram_use::automatic;
  bool pages_on_demand = true;

  /// False if no thread of the runtime's can make a queue pair for a peer, or resend a datagram.
  bool answers_while_away = true;

  /// How much memory may stay registered between transfers.
  std::size_t cache_bytes = 0;
};

} // namespace herald::transport::verbs
