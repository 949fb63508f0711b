#pragma once

#include <string>

#include "actors/operations/collective_signature.hpp"
#include "transport/peer.hpp"

namespace herald::actors {

class schedule;

/// What a rank has found out about another, whose call does not match its own.
struct mismatch {
  enum class evidence : std::uint8_t {
    signature,
    rough_signature, ///< Its size is only near the true one.
    other_serial,    ///< It is in an earlier or a later collective.
    finished,        ///< It has finished the same call, with no transfer to match one of this rank.
    gone_past,       ///< The same, and it no longer knows what its call was.
  };

  transport::peer_id peer;
  evidence found;
  collective_signature theirs;
};

/// For a schedule that has failed with `outcome::other_call` or `other_size`.
std::string mismatch_text(const schedule& failed, collective_signature::wording words);

} // namespace herald::actors
