#pragma once

// What two runtimes say over their control link, in the host's byte order. Each message is a frame
// whose header is its kind and two values. Both sides say the same things, and neither leads.
//
// First each tells all its ports. Then either may offer a queue pair for one of the link's slots,
// as connection.hpp describes. link.hpp tells when the control link carries the frames itself.

#include <span>
#include <vector>

#include "memory/registration/remote_key.hpp"
#include "transport/transport.hpp"
#include "transport/verbs/port.hpp"

namespace herald::transport::verbs {

/// The first value of those from `numbers` to `dropped` is the slot.
enum class setup_message : std::uint8_t {
  port,       ///< Value: how many there are. Payload: a `port_address`.
  numbers,    ///< Payload: `pair_numbers`.
  connected,  ///< The adapter answers from now on.
  ready,      ///< Sends may come from now on.
  dropped,    ///< Second value: a `last_words`.
  cause,      ///< Payload: in words, why this side is about to drop a queue pair or end the link.
  frames,     ///< Payload: more of a stream in which each frame follows its size, of 32 bits.
  last_frame, ///< No more will come this way.
  caught_up,  ///< All that came before `last_frame` has been delivered.
};

/// A rail, as a peer needs to know it.
struct port_address {
  gid global;
  std::uint32_t message_bytes;
  std::uint16_t buffer_bytes;
  std::uint16_t mtu_bytes;
  std::uint16_t lid;
  std::uint8_t reads_served;
  std::uint8_t ordinal;
  std::uint8_t is_infiniband;
  std::uint8_t needs_routing_header;
  std::uint8_t is_up;
  std::uint8_t window; ///< How many frames one sender may have waiting in its receive queue.
};
static_assert(sizeof(port_address) == whole_payload_bytes);

struct pair_numbers {
  std::uint32_t first_packet; ///< Its sequence number.
  std::uint32_t queue_pair;
};

struct last_words {
  std::uint32_t delivered; ///< The frames that have come over the queue pair, modulo 2^32.
  std::uint32_t is_link_in_use;
};

/// A rail of each side, which are to talk to each other.
struct rail_pair {
  unsigned ours;
  unsigned theirs;

  friend bool operator==(rail_pair, rail_pair) = default;
};

/// Pairs the rails, the pair that is likeliest to work first. Those that are down come last, since
/// they may return. The two sides get the same pairs in the same order, if just one of them
/// `leads`.
std::vector<rail_pair> pair_rails(std::span<const port_address> ours,
                                  std::span<const port_address> theirs, bool leads);

} // namespace herald::transport::verbs
