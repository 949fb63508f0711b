#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <string>

#include "actors/chain.hpp"
#include "actors/clock.hpp"
#include "memory/buffer.hpp"
#include "memory/grant.hpp"
#include "transport/peer.hpp"

namespace herald::actors {

using transport::peer_id;

template <class Message>
class port;
class completion;
struct communicator;
struct held_message;
struct operation_done;
struct recording;

inline constexpr std::int32_t any_source = -1;

/// A communicator has a context for each of these, in a row.
enum class channel : std::uint64_t {
  messages,
  collectives,
  calls,
  call_data,
  partitions,
  accesses, ///< These go to the data server, and match no receive.
  access_data,
  failures, ///< The runtime's own notices, which only the world has.
};
inline constexpr std::uint64_t channel_count = 8; ///< A power of two, since it is a divisor.

inline constexpr std::uint64_t world_context = 0;
inline constexpr std::uint64_t self_context = channel_count;

/// For the runtime's own traffic, which no revocation by the program may end.
namespace own_context {

constexpr std::uint64_t on(channel way) {
  return 3 * channel_count + static_cast<std::uint64_t>(way);
}

inline constexpr std::uint64_t waves = 2 * channel_count; ///< A communicator of the whole job.
inline constexpr std::uint64_t farewells = on(channel::collectives);
inline constexpr std::uint64_t markers = on(channel::calls);
inline constexpr std::uint64_t motions = on(channel::accesses); ///< For the agreement actor.
inline constexpr std::uint64_t wave_notices = on(channel::failures);

} // namespace own_context

/// How many communicators' worth of contexts are taken above.
inline constexpr std::uint64_t fixed_contexts = 4;

/// Set in the context of every communicator that has members in several jobs.
inline constexpr std::uint64_t across_jobs = std::uint64_t{1} << 63;

constexpr channel channel_of(std::uint64_t context) {
  return channel{context % channel_count};
}

/// Senders bound what they have out on these channels, so a receiver never refuses a rank's.
constexpr bool limits_itself(std::uint64_t context) {
  return channel_of(context) >= channel::calls;
}

/// What a message is matched by.
struct envelope {
  std::uint64_t context; ///< Keeps communicators apart.
  std::uint64_t bits;    ///< All 64 are the user's.
  std::int32_t source;   ///< The sender's rank within the context.

  friend bool operator==(const envelope&, const envelope&) = default;
};

/// The envelopes that a receive accepts.
struct pattern {
  envelope wanted;      ///< Its source may be `any_source`.
  std::uint64_t ignore; ///< The match bits that need not agree.

  bool accepts(const envelope& candidate) const {
    return candidate.context == wanted.context && ((candidate.bits ^ wanted.bits) & ~ignore) == 0 &&
           (wanted.source == any_source || wanted.source == candidate.source);
  }
};

enum class outcome : std::uint8_t {
  success,
  cancelled,
  nothing_waiting, ///< A probe that does not wait found no message.
  truncated,       ///< The message was larger than the buffer, which holds its start.
  no_memory,       ///< There was no room for a message that the receive was to fit. It is dropped.
  too_many_envelopes, ///< The receiver holds as many unmatched envelopes as it may.
  peer_closed,
  peer_failed,
  unreachable,
  rejected, ///< What answered has another key, or another protocol. Or a copy was not possible.
  revoked,

  // Of one-sided accesses.
  out_of_bounds,
  released,    ///< The target no longer has its part of the region.
  bad_request, ///< The target could make no sense of it, or its layout is too large to send.
};

/// Why a peer is out of reach. One that an operation points to lives as long as its runtime, so
/// guests that end alike share one, whose `peer` is that of the first.
struct peer_failure {
  outcome kind;
  peer_id peer;
  std::string cause;
  bool may_be_well = false; ///< Only the link to it could not be made.

  bool suggests_death() const { return kind == outcome::peer_failed && !may_be_well; }
};

enum class action : std::uint8_t {
  send,
  send_urgent,      ///< Wakes its receiver's runtime if the sender has to wait for an answer.
  send_synchronous, ///< Completes only once a receive has matched it.
  receive,
  probe,     ///< Describes the next match, and leaves it.
  try_probe, ///< The same, without waiting for one.
  claim,     ///< Takes the next match out of matching, for a later `receive_claimed`.
  try_claim,
  receive_claimed,
  get,     ///< Copies from a peer's memory at `far`, by an adapter alone. It may be `rejected`.
  put,     ///< The same, the other way.
  flush,   ///< Completes when the transports have taken every frame.
  drain,   ///< A flush, once no send on `match`'s context awaits its receiver. `ignore` masks it.
  muster,  ///< Completes once this rank and its neighbours watch each other.
  revoke,  ///< Ends the work on `match`'s context, here at once and at all ranks in time.
  cut,     ///< Starts to fill `log`. Completes once all that this rank sent before has arrived.
  seal,    ///< Follows every rank's cut. Completes once the log is whole.
  unmark,  ///< Follows every rank's seal, and ends the wave.
  replay,  ///< Has the messages in `log` arrive.
  pause,   ///< Completes at its deadline.
  receipt, ///< Stands for another actor's work, which starts it and sends `finish_operation`.
};

/// One point-to-point operation. Its owner provides the memory, so that starting it allocates
/// nothing, and keeps it in place and untouched from its start until it is `settled`.
/// A field with no default value is written before it is read: clearing them all is measurable.
struct operation {
  // What to do.
  peer_id peer;  ///< Unused when receiving from any source.
  pattern match; ///< A send's envelope, or what a receive accepts.
  memory::buffer data;
  const port<operation_done>* reply_to =
      nullptr;         ///< If set, hears of completion instead of `done`.
  void* reply_context; ///< Of a receipt, the schedule that it stands for.
  action kind = action::send;

  /// A receive with no buffer gets one that fits its message. Its owner must `delete[]` it.
  bool fits_message = false;

  /// A receive from any source ends while `team` has a failure that is not acknowledged.
  bool heeds_failures = false;

  // What happened.
  outcome result = outcome::success;
  std::int32_t source;
  std::uint64_t bits;
  std::uint64_t size; ///< Of the whole message that was matched.
  const peer_failure* failure;
  union {
    held_message* claimed;
    const memory::far_place* far;
    const communicator* team;
    recording* log;
  };

  std::atomic<bool> done{true};

  /// How many messages about it the request handler has yet to finish with, such as cancellations.
  std::atomic<std::uint16_t> errands{0};
  bool expired = false; ///< Its deadline came while it was pending.

  // The request handler's own.
  enum class stage : std::uint8_t { idle, posted, awaiting_credit, sent, withdrawing } progress;
  bool has_deadline = false;
  std::uint8_t holds;              ///< How many things must still happen before it completes.
  completion* listeners = nullptr; ///< They go to their queues once the operation has settled.
  time_point deadline;
  std::uint64_t number; ///< A receive's place in posting order; a message's on its link.
  std::uint64_t moved;
  time_point queued_at;
  std::array<chain_link<operation>, 2> links; ///< The second is for a hashed receive's age.

  /// For the request handler, as it takes the operation on.
  void begin() {
    result = outcome::success;
    failure = nullptr;
    progress = stage::idle;
    holds = 1;
  }

  bool settled() const { return done && errands == 0; }
  bool is_send() const { return kind <= action::send_synchronous; }
  std::size_t bytes_received() const { return std::min<std::size_t>(size, data.size); }
};

} // namespace herald::actors
