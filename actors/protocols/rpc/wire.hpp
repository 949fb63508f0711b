#pragma once

// The frames of calls, besides those of their channel.
//
// A call is a request, any number of stream items in both directions, and one reply, unless it is
// one-way. Each of those is one message. A small one is a `message` frame: its data, and then its
// trailer. Otherwise it is an `announcement` of a bulk transfer, and then the trailer. Only a
// request has a trailer: its `options` and metadata if it has any, and the handler's name.
//
// Requests and items in `message` frames are paid for with credit. A reply is not, since the caller
// has asked for it. A receiver always answers an announcement, whatever becomes of the call.

#include "actors/channel/bulk_transfer.hpp"

namespace herald::actors::rpc::wire {

/// In a control frame about a call, the number is its id.
enum class type : std::uint8_t {
  message,
  announcement,
  cancel,      ///< From the caller, which still gets a reply.
  deadline,    ///< From the caller. Value: the nanoseconds that are left, or 0 for no limit.
  window,      ///< Value: how many more bytes of items may come. Source: the `kind` of those.
  progress,    ///< A long transfer is being read.
  closed,      ///< The service has closed, and no call has run that it has not answered.
  marker,      ///< The sender has made a checkpoint's cut.
  marker_seen, ///< Answers that.
};

enum class kind : std::uint8_t { request, reply, callers_item, callees_item };

enum flag : std::uint8_t {
  one_way = 1,
  has_stream = 2,
  region_access = 4, ///< A request for the memory that has come with a call in the other direction.
  last = 8,          ///< An item that is none, but says that no more follow.
};

inline constexpr std::size_t max_name_bytes = 255;
inline constexpr std::size_t max_metadata_bytes = 8 << 10;
inline constexpr std::size_t max_inline_bytes = 64 << 10;

/// A call with no more arguments than this is never overtaken by its caller's later ones.
inline constexpr std::size_t max_ordered_bytes = 4096;

inline constexpr std::uint64_t id_count = std::uint64_t{1} << 40;
inline constexpr unsigned cut_count = 4;

/// What a header says of a message. In its `source` field are the kind (bits 0-1), the cut (2-3),
/// the flags (4-7), `code` (8-15) and `options_bytes` (16-31). Its number is the id (bits 0-39) and
/// the caller's rank, and its value is the context.
struct label {
  static label of(const frame::header& header) {
    const std::uint32_t bits = frame::source_of(header);
    return {static_cast<kind>(bits & 3),
            frame::number_of(header) % id_count,
            static_cast<std::uint8_t>(bits >> 4 & 0xf),
            static_cast<std::uint8_t>(bits >> 8),
            static_cast<std::uint16_t>(bits >> 16),
            static_cast<std::uint8_t>(bits >> 2 & 3),
            static_cast<std::uint32_t>(frame::number_of(header) / id_count),
            frame::value_of(header)};
  }

  frame::header header(type form, std::size_t bytes) const {
    const std::uint32_t bits = static_cast<std::uint32_t>(what) | std::uint32_t{cut} << 2 |
                               std::uint32_t{flags} << 4 | std::uint32_t{code} << 8 |
                               std::uint32_t{options_bytes} << 16;
    return frame::make(form, id + rank * id_count, context, bytes, bits);
  }

  std::size_t trailer_bytes() const { return what == kind::request ? code + options_bytes : 0U; }

  kind what;
  std::uint64_t id; ///< Among the calls that its caller has made to this peer.
  std::uint8_t flags = 0;
  std::uint8_t code = 0;           ///< A reply's `status`, or the length of a request's name.
  std::uint16_t options_bytes = 0; ///< With the metadata.
  std::uint8_t cut = 0;            ///< How many checkpoints the caller has begun.
  std::uint32_t rank = 0;
  std::uint64_t context = 0;
};

struct options {
  enum right : std::uint64_t { may_read = 1, may_write = 2 };

  std::int64_t timeout_ns = 0;

  // The region that comes with the call. For a `region_access`, the part that it is for.
  std::uint64_t region_bytes = 0;
  std::uint64_t region_rights = 0;
  std::uint64_t region_offset = 0;
  std::uint64_t region_call = 0;
};

struct announcement {
  remote_buffer data;
  std::uint64_t number;
};

inline constexpr std::size_t max_trailer_bytes =
    sizeof(options) + max_metadata_bytes + max_name_bytes;

/// What a message counts for in credit, in windows and in budgets: all that keeping it takes.
constexpr std::int64_t cost_of(std::size_t bytes) {
  return static_cast<std::int64_t>(bytes) + 512;
}

} // namespace herald::actors::rpc::wire
