#pragma once

// What two runtimes say over their control link, in the host's byte order. Each message is a frame
// whose header is its kind and a value.
//
// Both sides say the same things, and neither leads: all their ports; then, having heard the
// other's, their queue pairs' numbers; then that they have connected to the other's; and then,
// once the other's adapter has answered an empty write, that they are ready. A side that has not
// said so yet may decline the link, since the other cannot have used it.

#include <span>
#include <vector>

#include "memory/registration/remote_key.hpp"
#include "transport/transport.hpp"
#include "transport/verbs/port.hpp"

namespace herald::transport::verbs {

enum class setup_message : std::uint8_t {
  port,           ///< Value: how many there are. Payload: a `port_address`.
  numbers,        ///< Payload: `pair_numbers`.
  connected,      ///< The adapter answers from now on.
  ready,          ///< Sends may come from now on.
  rdma_pair_lost, ///< Value: the pair of rails whose RDMA queue pair has failed.
  cause,          ///< Payload: in words, why this side is about to decline or end the link.
  declined,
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
  std::uint8_t unused;
};
static_assert(sizeof(port_address) == whole_payload_bytes);

struct pair_numbers {
  std::uint32_t first_packet; ///< Its sequence number, on each of them.
  std::uint32_t for_frames;
  std::array<std::uint32_t, memory::max_adapters> for_copies; ///< By rail pair, or 0 for none.
};
static_assert(sizeof(pair_numbers) <= whole_payload_bytes);

/// A rail of each side, which are to talk to each other.
struct rail_pair {
  unsigned ours;
  unsigned theirs;

  friend bool operator==(rail_pair, rail_pair) = default;
};

/// Pairs the rails that are up, the pair that is likeliest to work first. The two sides get the
/// same pairs in the same order, if just one of them `leads`.
std::vector<rail_pair> pair_rails(std::span<const port_address> ours,
                                  std::span<const port_address> theirs, bool leads);

} // namespace herald::transport::verbs
