#pragma once

// The frames that request handlers exchange.
//
// A header is three words in the host's byte order:
//
//   word 0   kind (bits 0-7), eager size (8-31), source (32-63)
//   word 1   an envelope's context, or the number of the message that a control frame is about
//   word 2   an envelope's match bits, or a control frame's value
//
// Messages carry no id. Both ends of a link count its envelopes, and that count is the number.

#include <cstdint>
#include <cstring>
#include <stdexcept>

#include "actors/operation.hpp"
#include "transport/transport.hpp"

namespace herald::actors::wire {

enum class kind : std::uint8_t {
  // From sender to receiver.
  eager,       ///< An envelope with its payload. Further frames of this kind continue a long one.
  eager_sync,  ///< The same, and the sender wants `fetched` once it is matched.
  offer,       ///< An envelope alone. Payload: `terms`.
  data,        ///< Payload for the oldest `clear` that is not yet satisfied.
  withdraw,    ///< The envelope of a send to cancel. Payload: its number.
  need_credit, ///< Value: the cost of the next eager message.
  written, ///< Answers `push`. Value: 1 if the payload is in place, or 0 if a `clear` must follow.

  // From receiver to sender.
  clear,     ///< The offer is matched. Value: the bytes to send.
  push,      ///< The same, but they are to be written. Payload: the `far_place` for them.
  fetched,   ///< The message is matched, and the receiver needs nothing more.
  refused,   ///< The offer is dropped, since the receiver holds too many.
  voided,    ///< The message is dropped, since its communicator has been revoked.
  withdrawn, ///< Answers `withdraw`. Value: 1 if the message was still unmatched, and is gone.
  credit,    ///< Value: the bytes granted, or 0 if the budget is spent.

  // Between the ranks of one job. See `vigil`.
  greeting, ///< The sender takes the receiver for a neighbour.
  obituary, ///< The rank in the number's place has failed. Value: the rank that found that.

  revocation, ///< The context in the number's place has been revoked. Foreigners send this too.
};

/// A peer has broken the protocol, which costs it its link. Whoever throws this has left the
/// request handler's state sound.
struct violation : std::runtime_error {
  using runtime_error::runtime_error;
};

/// What an offer says of its payload.
struct terms {
  std::uint64_t size;
  memory::far_place place; ///< Nowhere unless the payload is one block.
};

/// Reads a control frame's payload.
template <class Fields>
Fields fields_in(std::span<const std::byte> payload) {
  Fields fields{};
  if (payload.size() != sizeof fields) throw violation("it sent a malformed frame");
  std::memcpy(&fields, payload.data(), sizeof fields);
  return fields;
}

template <class Fields>
std::span<const std::byte> bytes_of(const Fields& fields) {
  static_assert(sizeof fields <= transport::whole_payload_bytes);
  return std::as_bytes(std::span(&fields, 1));
}

inline void check_fits(std::span<const std::byte> part, std::size_t room) {
  if (part.size() > room) [[unlikely]]
    throw violation("it sent more than its envelope announced");
}

constexpr bool has_envelope(kind what) {
  return what == kind::eager || what == kind::eager_sync || what == kind::offer ||
         what == kind::withdraw;
}

using transport::frame_header;

inline frame_header envelope_header(kind what, const envelope& label, std::uint64_t size = 0) {
  const std::uint64_t source = static_cast<std::uint32_t>(label.source);
  return {static_cast<std::uint64_t>(what) | size << 8 | source << 32, label.context, label.bits};
}

inline frame_header control_header(kind what, std::uint64_t number, std::uint64_t value) {
  return {static_cast<std::uint64_t>(what), number, value};
}

inline kind kind_of(const frame_header& header) {
  return static_cast<kind>(header[0] & 0xff);
}
inline std::size_t size_of(const frame_header& header) {
  return header[0] >> 8 & 0xffffff;
}
/// True for a plain eager message that ends with this frame, which has `bytes` of payload.
inline bool is_whole_message(const frame_header& header, std::size_t bytes) {
  return static_cast<std::uint32_t>(header[0]) == (bytes << 8 | static_cast<unsigned>(kind::eager));
}
inline std::uint64_t number_of(const frame_header& header) {
  return header[1];
}
inline std::uint64_t value_of(const frame_header& header) {
  return header[2];
}

inline envelope envelope_of(const frame_header& header) {
  return {header[1], header[2], static_cast<std::int32_t>(header[0] >> 32)};
}

} // namespace herald::actors::wire
