#pragma once

// What the ofi transport's messages hold, in the host's byte order.

#include <cstring>

#include "memory/cpu/processor.hpp"
#include "transport/transport.hpp"

namespace herald::transport::ofi {

/// What begins each message. Alone, it is a probe. Otherwise frames follow.
struct message_prefix {
  std::uint32_t token;  ///< Its receiver's name for the link, which is random.
  std::uint32_t number; ///< Providers may complete receives in any order.
};

/// What begins each frame. Its payload follows, padded to 8 bytes.
struct frame_start {
  std::uint64_t payload_bytes;
  frame_header header;
};

inline std::size_t length_of_frame(std::size_t payload_bytes) {
  return sizeof(frame_start) + memory::round_up(payload_bytes, 8);
}

/// Writes a frame with `bytes` of the payload, from `offset` on. Returns the frame's length.
inline std::size_t lay_out(std::byte* at, const frame_header& header, const memory::buffer& payload,
                           std::size_t offset, std::size_t bytes) {
  const std::size_t length = length_of_frame(bytes);
  const frame_start start{bytes, header};
  std::memset(at + length - 8, 0, 8); // The padding would otherwise be an earlier message's.
  std::memcpy(at, &start, sizeof start);
  payload.read(offset, at + sizeof start, bytes);
  return length;
}

} // namespace herald::transport::ofi
