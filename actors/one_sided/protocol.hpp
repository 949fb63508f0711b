#pragma once

// What data clients and data servers say to each other, as ordinary messages on a region's context.
//
// A request goes on `channel::accesses`, which needs no receive, and its match bits are its number.
// It holds, in the host's byte order:
//
//   a header; the scale or the expected value, if any; the area's layout as words, if any; data
//
// A large put's data follows on `channel::access_data`, and goes straight into place. A large
// update takes a request for each step, and only the first has the layout.
//
// An answer comes on that channel too, and is nothing but the bytes fetched, so it goes straight
// into place as well. Puts and plain updates get none. The next answer tells of their errors.
// A lock's answer is empty, unless it gives the rank of a holder that has failed.

#include "actors/one_sided/update.hpp"

namespace herald::actors::access_protocol {

struct alignas(16) header {
  enum trait : std::uint8_t {
    wants_answer = 1,
    has_notice = 2,
    has_scale = 4,
    has_expected = 8,
    data_follows = 16,
    shares_lock = 32,
    overtakes = 64,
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
  std::int32_t target_rank;
  verb what;
  std::uint8_t traits;
  std::uint16_t unused;
};
static_assert(sizeof(header) == 64 && std::has_unique_object_representations_v<header>);

/// Up to this size a put's data is copied into its request.
inline constexpr std::size_t max_enclosed_put_bytes = 8 << 10;

/// Only a layout of millions of irregular pieces comes near this.
inline constexpr std::size_t max_layout_words = (1 << 30) / sizeof(std::ptrdiff_t);

// The match bits on `channel::access_data`: a request's number, and above it these.

inline constexpr std::uint64_t answer_bit = std::uint64_t{1} << 55;
inline constexpr std::uint64_t verdict_bits = std::uint64_t{0xff} << 56;

struct verdict {
  static verdict in(std::uint64_t bits) {
    return {static_cast<outcome>(bits >> 56 & 0xf), static_cast<outcome>(bits >> 60)};
  }

  std::uint64_t bits() const {
    return static_cast<std::uint64_t>(own) << 56 | static_cast<std::uint64_t>(earlier) << 60;
  }

  outcome own = outcome::success;
  outcome earlier = outcome::success; ///< The first error of those that got no answer.
};
static_assert(static_cast<int>(outcome::bad_request) <= 0xf);

} // namespace herald::actors::access_protocol
