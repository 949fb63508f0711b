#pragma once

#include "actors/operation.hpp"
#include "actors/request_handler/wire.hpp"
#include "memory/block_pool.hpp"

namespace herald::actors {

/// A message that came before its receive. Its payload, or the place of an offered one, follows it
/// in the same block.
struct held_message {
  envelope label;
  peer_id peer;
  wire::kind kind;
  std::uint64_t number;
  std::uint64_t size;
  std::uint64_t filled;                          ///< How much of an eager payload has come.
  std::array<chain_link<held_message>, 5> links; ///< Arrival order, then one for each index.
  time_point queued_at{};

  bool is_offer() const { return kind == wire::kind::offer; }
  std::byte* payload() { return reinterpret_cast<std::byte*>(this + 1); }
  memory::far_place& place() { return *reinterpret_cast<memory::far_place*>(this + 1); }
  std::size_t block_bytes() const {
    return sizeof *this + (is_offer() ? sizeof(memory::far_place) : size);
  }

  void append(std::span<const std::byte> part) {
    wire::check_fits(part, size - filled);
    memory::copy_bytes(payload() + filled, part.data(), part.size());
    filled += part.size();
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
