#pragma once

// The frames that request handlers exchange, besides those of their channel.
//
// An envelope takes a header's three fields: the source, the context as the number, and the match
// bits as the value. Messages carry no id. Both ends of a link count its envelopes, and that count
// is a message's number.

#include "actors/channel/frame.hpp"

namespace herald::actors::wire {

enum class type : std::uint8_t {
  eager,           ///< An envelope with its payload.
  eager_sync,      ///< The same, and the sender wants the channel's `done` once it is matched.
  request_to_send, ///< An envelope alone, for a bulk transfer. Payload: a `remote_buffer`.
  withdraw,        ///< The envelope of a send to cancel. Payload: its number.
  withdrawn,       ///< Answers that. Value: 1 if the message was still unmatched, and is gone.
  first_extension, ///< From here on, the types are for extensions.
};

constexpr bool has_envelope(type what) {
  return what <= type::withdraw;
}

inline frame::header envelope_header(type what, const envelope& label, std::uint64_t size = 0) {
  return frame::make(what, label.context, label.bits, size,
                     static_cast<std::uint32_t>(label.source));
}

inline envelope envelope_of(const frame::header& header) {
  return {frame::number_of(header), frame::value_of(header),
          static_cast<std::int32_t>(frame::source_of(header))};
}

/// True for a plain eager message to handler `id` that ends with this frame, of `bytes`.
inline bool is_whole_message(const frame::header& header, protocol_id id, std::size_t bytes) {
  return static_cast<std::uint32_t>(header[0]) == (bytes << 8 | id);
}

} // namespace herald::actors::wire
