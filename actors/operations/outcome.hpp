#pragma once

#include <cstdint>
#include <string>

#include "transport/peer.hpp"

namespace herald::actors {

using transport::peer_id;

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
  operator_threw, ///< Of a collective: the user's reduction operator ended with an exception.
  other_call,     ///< Of a collective: another rank's call, root or operator differs.
  other_size,     ///< The same for its size alone.
  too_large,      ///< The service takes no message of that size.
  call_failed,    ///< The match bits are the `rpc::status`, and the message is its text.

  // Of one-sided accesses.
  out_of_bounds,
  released,    ///< The target no longer has its part of the region.
  bad_request, ///< The target could make no sense of it, or its layout is too large to send.
};

constexpr bool is_mismatch(outcome result) {
  return result == outcome::other_call || result == outcome::other_size;
}

/// Why a peer is out of reach. One that an operation points to lives as long as its runtime, so
/// clients that end alike share one, whose `peer` is that of the first. So do the peers of other
/// jobs that have the same rank there, and leave in good order.
struct peer_failure {
  outcome kind;
  peer_id peer;
  std::string cause;
  bool may_be_well = false; ///< Only the link to it could not be made.

  /// It is of another job and never answered, so it may have finished in good order before.
  bool never_answered = false;

  bool suggests_death() const { return kind == outcome::peer_failed && !may_be_well; }
  bool counts_as_failed() const { return kind == outcome::peer_failed && !never_answered; }
};

} // namespace herald::actors
