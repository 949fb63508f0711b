#pragma once

// The header that every protocol's frames share. It is three words in the host's byte order:
//
//   word 0   protocol (bits 0-3), type (4-7), a message's size (8-31), `source` (32-63)
//   word 1   `number`
//   word 2   `value`
//
// A protocol gives its own meaning to the last three fields, and to the types below 9.
//
// Types 0 and 1 are **messages**: they have a size, and one that is long goes on in further frames
// with the same header. All others but `data` are **control frames**, with at most 32 bytes.

#include <cstring>
#include <stdexcept>

#include "actors/network/messages.hpp"

namespace herald::actors::frame {

using header = transport::frame_header;
using bytes = std::span<const std::byte>;

inline constexpr unsigned message_types = 2;
inline constexpr std::size_t max_message_bytes = (1 << 24) - 1;

/// The channel's own frames, which it has for each protocol.
enum class type : std::uint8_t {
  // See `flow_control`, which says what the number means.
  need_credit = 9, ///< Value: the cost of the next message.
  credit,          ///< Value: the bytes granted, or 0 if the budget is spent.

  // See `bulk_transfer`. The number is that of the transfer.
  clear_to_send, ///< Value: the bytes to stream.
  data,          ///< Payload for the oldest `clear_to_send` that is not yet satisfied. With the
                 ///< number 1, its source has given that transfer up.
  write_here,    ///< Value: where the piece to write ends. Source: 1 if another follows.
                 ///< Payload: the `remote_address` for it.
  written,       ///< Value: 1 if it is in place, or 0 if a `clear_to_send` must follow.
  done,          ///< The sink needs nothing more. Value: the `outcome` for the source.
};

/// A peer has broken a protocol, which costs it its link. Whoever throws this has left its actor's
/// state sound.
struct violation : std::runtime_error {
  using runtime_error::runtime_error;
};

/// The channel adds the protocol.
template <class Type>
header make(Type what, std::uint64_t number, std::uint64_t value, std::uint64_t size = 0,
            std::uint32_t source = 0) {
  return {static_cast<std::uint64_t>(what) << 4 | size << 8 | std::uint64_t{source} << 32, number,
          value};
}

template <class Type = unsigned>
Type type_of(const header& words) {
  return static_cast<Type>(words[0] >> 4 & 0xf);
}

inline bool is_message(const header& words) {
  return type_of(words) < message_types;
}
inline std::size_t size_of(const header& words) {
  return words[0] >> 8 & max_message_bytes;
}
inline std::uint32_t source_of(const header& words) {
  return static_cast<std::uint32_t>(words[0] >> 32);
}
inline std::uint64_t number_of(const header& words) {
  return words[1];
}
inline std::uint64_t value_of(const header& words) {
  return words[2];
}

/// Reads a control frame's payload.
template <class Fields>
Fields fields_in(bytes payload) {
  Fields fields{};
  if (payload.size() != sizeof fields) throw violation("it sent a malformed frame");
  std::memcpy(&fields, payload.data(), sizeof fields);
  return fields;
}

template <class Fields>
bytes bytes_of(const Fields& fields) {
  static_assert(sizeof fields <= transport::whole_payload_bytes);
  return std::as_bytes(std::span(&fields, 1));
}

inline void check_fits(bytes part, std::size_t room) {
  if (part.size() > room) [[unlikely]]
    throw violation("it sent more than its header announced");
}

[[noreturn]] inline void reject() {
  throw violation("it sent a frame of an unknown kind");
}

} // namespace herald::actors::frame
