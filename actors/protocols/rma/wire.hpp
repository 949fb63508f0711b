#pragma once

// The frames between RMA origins and targets, besides those of their channels.
//
// A **plain put**, of one block with no notice, is a frame of its own: the header has the part's
// key and the offset, and the payload is the data. The target copies it into place as it arrives.
//
// Any other access is a **request**, which holds in the host's byte order:
//
//   a header; the scale or the expected value, if any; the area's layout as words, if any; data
//
// A large put has a `remote_buffer` in place of its data. A large update takes a request for each
// step, and only the first has the layout.
//
// An **answer** is nothing but the bytes fetched, so it goes straight into place too. Puts and
// plain updates get none. The next answer tells of their errors.
//
// Puts and requests take credit. Answers take none, since their origin has room for them.

#include "actors/channel/frame.hpp"
#include "actors/protocols/rma/update.hpp"

namespace herald::actors::rma_wire {

/// A frame has the part's key, which is its region's context, as the value. A request has a number.
enum class to_target : std::uint8_t {
  put, ///< Its number is the offset.
  request,
  large_request, ///< Payload: the request's `remote_buffer`, for the bulk transfer `~number`.
  wake_up,       ///< Its sender has written what a caller there waits for. See `write_watch`.
};

/// An answer's frame has the request's number, and a `verdict` as the value.
enum class to_origin : std::uint8_t {
  answer,
  large_answer = frame::message_types, ///< Payload: a `remote_buffer`.
};

struct alignas(16) header {
  enum trait : std::uint8_t {
    wants_answer = 1,
    has_notice = 2,
    has_scale = 4,
    has_expected = 8,
    data_follows = 16,
    shares_lock = 32,
    overtakes = 64,
    describes = 128,
  };

  bool is(trait which) const { return (traits & which) != 0; }
  bool has_operand() const { return is(has_scale) || is(has_expected); }

  // Where its sections start.
  std::size_t layout_at() const {
    return sizeof(header) + (has_operand() ? arithmetic::max_element_bytes : 0);
  }
  std::size_t data_at() const {
    return memory::round_up(layout_at() + layout_words * sizeof(std::ptrdiff_t), alignof(header));
  }

  std::uint64_t key;   ///< Of the target's part.
  std::int64_t offset; ///< Or a lock's index.
  std::uint64_t size;  ///< Of the whole area.
  std::uint64_t skip;  ///< What earlier requests of this update have covered.
  std::uint64_t notice;
  arithmetic::name how;
  std::uint32_t step_bytes; ///< What this request of an update covers.
  std::uint32_t layout_words;
  std::int32_t origin_rank;
  verb what;
  std::uint8_t traits;
  std::uint16_t unused;
};
static_assert(sizeof(header) == 64 && std::has_unique_object_representations_v<header>);

struct verdict {
  outcome own = outcome::success;
  outcome earlier = outcome::success; ///< The first error of the requests that got no answer.
  std::uint16_t unused = 0;
  std::int32_t culprit = 0; ///< The failed rank for whose sake a lock is refused.
};
static_assert(sizeof(verdict) == sizeof(std::uint64_t));

/// A put, a request or an answer that is larger than this takes a bulk transfer.
inline constexpr std::size_t max_eager_bytes = 64 << 10;

/// Up to this size the data of a put that is not plain is copied into its request.
inline constexpr std::size_t max_enclosed_put_bytes = 32 << 10;

/// Only a layout of millions of irregular pieces comes near this.
inline constexpr std::size_t max_layout_words = (1 << 30) / sizeof(std::ptrdiff_t);

/// The memory that requests may take at one target while they wait for their turn.
inline constexpr std::size_t budget_bytes = 64 << 20;

/// The credit for a put or a request: what it takes at its target if it has to wait there.
constexpr std::int64_t cost_of(std::size_t bytes) {
  return static_cast<std::int64_t>(bytes + 3 * sizeof(header));
}

inline frame::header put_header(std::uint64_t key, std::int64_t offset, std::size_t bytes) {
  return frame::make(to_target::put, static_cast<std::uint64_t>(offset), key, bytes);
}

} // namespace herald::actors::rma_wire
