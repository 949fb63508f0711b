#pragma once

// How a collective's serial and signature travel with its data, at no cost in messages or bytes.
//
// A message has them in its match bits. A receive matches the serial and the side, and accepts any
// of the rest, which it then compares with its own:
//
//   bits  0-27  serial       bits 44-58  call: numbers, operator, kind and origin
//   bits 28-33  root         bits 59-62  news: the outcome that has spoilt the sender's data
//   bits 34-43  size         bit  63     side: it stays within one of two groups
//
// The higher bits of the serial and the root are folded into the envelope's source. So messages
// that differ in those never meet, and a long wait finds that.

#include <bit>

#include "actors/operations/collective_signature.hpp"
#include "actors/operations/operation.hpp"

namespace herald::actors::stamp {

inline constexpr int root_shift = 28;
inline constexpr int size_shift = 34;
inline constexpr int call_shift = 44;
inline constexpr int news_shift = 59;
inline constexpr std::uint64_t home_bit = std::uint64_t{1} << 63;

inline constexpr std::uint64_t serial_mask = (1 << root_shift) - 1;
inline constexpr std::int32_t root_mask = (1 << (size_shift - root_shift)) - 1;
inline constexpr int call_width = news_shift - call_shift;

static_assert(collective_stamp_bits == (~serial_mask & ~home_bit));
static_assert(static_cast<unsigned>(outcome::other_size) < 1U << (63 - news_shift));

/// In place of a size: the message is one rank's whole part, and so tells its own.
inline constexpr std::uint64_t whole_part = (1 << (call_shift - size_shift)) - 1;

/// An exponent and the five leading bits. Each message's own size must be right as well.
constexpr std::uint64_t size_code(std::uint64_t bytes) {
  const auto exponent = static_cast<std::uint64_t>(std::bit_width(bytes >> 5));
  return 16 * exponent + (bytes >> exponent);
}

constexpr std::uint64_t least_size_of(std::uint64_t code) {
  return code < 32 ? code : (16 + code % 16) << (code / 16 - 1);
}

constexpr std::uint64_t call_code(const collective_signature& of) {
  const auto at = [](auto field, int shift) { return static_cast<std::uint64_t>(field) << shift; };
  return at(of.numbers, 0) | at(of.op, 4) | at(of.what, 8) | at(of.client, 12);
}

constexpr collective_signature call_in(std::uint64_t code) {
  using signature = collective_signature;
  return {
      static_cast<signature::origin>(code >> 12 & 7), static_cast<signature::kind>(code >> 8 & 15),
      static_cast<signature::reducer>(code >> 4 & 15), static_cast<signature::scalar>(code & 15)};
}

/// With no news and no side.
constexpr std::uint64_t bits_for(const collective_signature& of, std::uint64_t serial) {
  return (serial & serial_mask) | static_cast<std::uint64_t>(of.root & root_mask) << root_shift |
         size_code(of.bytes) << size_shift | call_code(of) << call_shift;
}

/// What to flip in the sender's rank.
constexpr std::int32_t source_mask_for(const collective_signature& of, std::uint64_t serial) {
  const std::uint64_t rest =
      static_cast<std::uint64_t>(of.root) / (root_mask + 1) + (serial >> root_shift) * 0x2c5;
  return static_cast<std::int32_t>(rest % 2048 << 20);
}

constexpr std::uint64_t size_code_in(std::uint64_t bits) {
  return bits >> size_shift & whole_part;
}

constexpr outcome news_in(std::uint64_t bits) {
  return static_cast<outcome>((bits & ~home_bit) >> news_shift);
}

/// The signature of a message's sender, as far as the message tells it. `near_root` is any root
/// with the same higher bits.
struct reading {
  constexpr reading(std::uint64_t bits, std::uint64_t message_bytes, std::int32_t near_root)
      : signature(call_in(bits >> call_shift)) {
    const std::uint64_t code = size_code_in(bits);
    const bool is_all = code == whole_part || code == size_code(message_bytes);
    signature.root = (near_root & ~root_mask) | (static_cast<int>(bits >> root_shift) & root_mask);
    signature.bytes = is_all ? message_bytes : least_size_of(code);
    is_size_rough = !is_all && code >= 32;
  }

  collective_signature signature;
  bool is_size_rough = false;
};

} // namespace herald::actors::stamp
