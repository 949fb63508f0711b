#pragma once

// What two runtimes say over their control link, in the host's byte order. Each message is a frame
// whose header is its kind and two values. Both sides say the same things, and neither leads.
//
// First each tells all its ports. Then either may offer a queue pair for one of the link's slots,
// as connection.hpp describes. link.hpp tells when the control link carries the frames itself.

#include <algorithm>
#include <span>
#include <vector>

#include "memory/registration/remote_key.hpp"
#include "transport/control/control_links.hpp"
#include "transport/verbs/port.hpp"

namespace herald::transport::verbs {

/// The first value of those from `numbers` to `dropped` is the slot.
struct setup_message {
  enum : std::uint8_t {
    /// Payload: in words, why this side is about to drop a queue pair or end the link.
    cause = control_links::cause_message,
    port,       ///< Values: how many there are, and a `wish`. Payload: a `port_address`.
    numbers,    ///< Payload: `pair_numbers`.
    connected,  ///< The adapter answers from now on.
    ready,      ///< Sends may come from now on.
    recall,     ///< This side has finished its copies, and wants its queue pair back.
    dropped,    ///< Second value: a `last_words`.
    frames,     ///< Payload: more bytes for `streamed_frames`.
    last_frame, ///< No more will come this way.
    caught_up,  ///< All that came before `last_frame` has been delivered.
    ping,
    pong, ///< Value: a `wish`.
  };
};

/// What one side would have carry a link's frames next.
enum class wish : std::uint16_t {
  no_datagrams,
  datagrams, ///< It has no room for a connection.
  connection,
  either,
};

/// The first of the two wishes in that order decides.
constexpr bool agree_on_datagrams(wish one, wish other) {
  return std::min(one, other) == wish::datagrams || std::min(one, other) == wish::either;
}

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

/// The address of a port, without what only its rail knows.
port_address address_of(const port& at);

struct pair_numbers {
  std::uint32_t queue_pair;

  /// Both are random, since packets of an earlier attempt may still be about. For a connection the
  /// first is the sequence number of its first packet. For datagrams they name their receiver's
  /// endpoint, and are its queue pair's Q_Key.
  std::uint32_t token;
  std::uint32_t key = 0;
};

struct last_words {
  std::uint32_t delivered; ///< The frames that have come in this attempt, modulo 2^32.
  std::uint8_t is_link_in_use;
  std::uint8_t blames_rail;
  wish next;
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
