#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace herald::transport::verbs {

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

  /// False if no thread of the runtime's can make a queue pair when a peer first wants one.
  bool answers_while_away = true;

  /// How much memory may stay registered between transfers.
  std::size_t cache_bytes = 0;
};

} // namespace herald::transport::verbs
