#pragma once

#include "actors/protocols/matching/wire.hpp"
#include "memory/pools/block_pool.hpp"

namespace herald::actors {

/// A message that came before its receive. Its payload follows it in the same block, or else the
/// place where that waits at its sender.
struct held_message {
  envelope label;
  peer_id peer;
  wire::type kind;
  bool is_whole; ///< Otherwise more of its eager payload is due.
  std::uint64_t number;
  std::uint64_t size;
  std::array<chain_link<held_message>, 5> links{}; ///< Arrival order, then one for each index.
  time_point queued_at{};

  bool is_rendezvous() const { return kind == wire::type::request_to_send; }
  std::byte* payload() { return reinterpret_cast<std::byte*>(this + 1); }
  memory::remote_address& place() { return *reinterpret_cast<memory::remote_address*>(this + 1); }
  std::size_t block_bytes() const {
    return sizeof *this + (is_rendezvous() ? sizeof(memory::remote_address) : size);
  }
};

/// The credit that an eager message takes: all the memory it would need if it had to be held.
constexpr std::int64_t eager_cost(std::size_t payload_bytes) {
  const auto footprint = [](std::size_t bytes) {
    return static_cast<std::int64_t>(memory::block_pool::footprint(sizeof(held_message) + bytes));
  };
  // The compiler works out the first, which is what most messages cost.
  constexpr std::size_t few = transport::whole_payload_bytes;
  return payload_bytes <= few ? footprint(few) : footprint(payload_bytes);
}

} // namespace herald::actors
