#pragma once

// The messages of a call. They are ordinary messages on two subcontexts of their own, which the
// `rpc` actor matches. So they keep no order with other messages.
//
//   request   on `calls`:      the arguments, unless they are bulk, and then the handler's name
//   bulk      on `call_data`:  the arguments alone, which the server receives when it has room
//   reply     on `call_data`:  the handler's reply, or the text of its failure
//
// A tag is the call's number (bits 16-63), the bulk flag (bit 8), and in the low byte the length of
// a request's name or a reply's verdict. Each request that the server takes gets exactly one reply.

#include "api/cpp/operation_state.hpp"

namespace herald::detail::calls {

enum class verdict : std::uint8_t { answered, failed, no_such_handler };

inline constexpr std::uint64_t low_byte = 0xff;
inline constexpr std::uint64_t bulk_flag = 0x100;
inline constexpr std::size_t max_name_bytes = low_byte;

/// Up to this size, copying the arguments into the request is cheaper than a second message.
inline constexpr std::size_t max_inline_bytes = 4096;

/// The tag's bits that all messages of one call share.
constexpr std::uint64_t call_in(std::uint64_t tag) {
  return tag >> 16 << 16;
}

error long_name(std::string_view name);

/// Starts a send that owns its data.
operation<> send(const std::shared_ptr<communicator_state>& state, payload data, int to,
                 std::uint64_t tag, actors::subcontext way);

inline operation<message> receive(const std::shared_ptr<communicator_state>& state, int from,
                                  std::uint64_t tag, std::uint64_t ignore, actors::subcontext way) {
  return own<message>(start_fitting_receive(state, from, tag, ignore, way));
}

inline payload copy_of(std::span<const std::byte> first, std::string_view second = {}) {
  std::vector<std::byte> joined;
  joined.reserve(first.size() + second.size());
  for (const auto part : {first, std::as_bytes(std::span(second))})
    joined.insert(joined.end(), part.begin(), part.end());
  return payload(std::move(joined));
}

} // namespace herald::detail::calls
