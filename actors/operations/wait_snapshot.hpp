#pragma once

// What a runtime's callers wait for, and what lies in its queues. The metrics actor writes this
// into the counter page whenever a thread goes to sleep, so it costs messages nothing.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "actors/operations/collective_signature.hpp"

namespace herald::actors {

/// An operation that is not done, or a message that no receive has matched.
struct pending_entry {
  static constexpr std::uint32_t any_peer = ~0U;

  enum class role : std::uint16_t { receive, probe, send, message, call, lock, write, other };
  enum class state : std::uint16_t {
    unmatched,   ///< Only a send or a receive at the peer can end it.
    over_budget, ///< The same, for a small send that would have ended but for the peer's budget.
    awaiting_credit, ///< The peer's runtime has yet to answer.
    moving,          ///< It needs nothing more of the peer's program.
  };

  role what;
  state now;
  std::uint32_t peer; ///< Its rank in the job. Clients come after the last rank.
  std::uint64_t context;
  std::uint64_t bits; ///< For a lock, its `lock_claim`.
  std::uint64_t ignore;
  std::uint64_t bytes;
  std::int64_t since_ns; ///< 0 if that is not known.
};

/// Memory of a rank's own that it waits for others to write. Its texts are padded with zeros.
struct awaited_variable {
  bool exists() const { return place.front() != '\0'; }

  std::uint64_t address;      ///< In the executable as it was linked, or 0 if it is not in that.
  std::array<char, 64> place; ///< For want of a name.
  std::array<char, 80> wish;  ///< Such as `to be >= 5, but it is 3`. A lock has none.
};

/// A thread that sleeps in a call, or that keeps polling.
struct waiter_entry {
  std::array<char, 40> call;
  std::int64_t since_ns;
  std::uint64_t context; ///< Of its collective, if it waits for one.
  std::uint64_t serial;  ///< Which collective on that context, from 1. Otherwise 0.
  std::int32_t thread;
  std::uint16_t first_awaited;
  std::uint16_t awaited_count;

  static constexpr std::uint64_t any = 1;     ///< One of its operations is enough.
  static constexpr std::uint64_t partial = 2; ///< It has more than are listed.
  static constexpr std::uint64_t timed = 4;   ///< A deadline will end it.
  static constexpr std::uint64_t polling = 8;
  std::uint64_t traits;

  collective_signature collective{}; ///< It is the same whatever call waits for it.
  std::int64_t count = -1;           ///< Of its elements, if that is known.
  awaited_variable variable{};

  bool is(std::uint64_t trait) const { return (traits & trait) != 0; }
};

struct wait_snapshot {
  static constexpr std::size_t max_waiters = 128;
  static constexpr std::size_t max_awaited = 512;
  static constexpr std::size_t max_queued = 16; ///< From each end of a queue.

  std::int64_t taken_at_ns = 0;

  /// How many messages the request handler had handled. While that stands, the rest is still true.
  std::uint64_t activity = 0;

  /// How many payloads it is copying from their senders, who cannot tell that they are matched.
  std::uint64_t pulls = 0; ///< Copies from or to peers' memory that are under way.

  std::vector<waiter_entry> waiters;
  std::vector<pending_entry> awaited;
  std::vector<pending_entry> posted;
  std::vector<pending_entry> unexpected;

  std::span<const pending_entry> awaited_by(const waiter_entry& waiter) const {
    return std::span(awaited).subspan(waiter.first_awaited, waiter.awaited_count);
  }

  void encode(std::string& bytes) const;

  /// No bytes make an empty wait snapshot. Throws `std::runtime_error` if they are malformed.
  static wait_snapshot decode(std::string_view bytes);
};

} // namespace herald::actors
