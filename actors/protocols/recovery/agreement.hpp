#pragma once

#include "actors/operations/communicator.hpp"
#include "actors/protocols/recovery/agreement_message.hpp"

namespace herald::actors {

/// One member's call for an agreement. Its owner leaves it alone until its receipt has settled.
struct agreement {
  /// `comm` has one group. `new_context` is this member's offer, if a communicator is to be made.
  agreement(communicator members, std::uint64_t flags, std::uint64_t new_context = 0)
      : comm(std::move(members)), value{flags, new_context} {}

  /// True if the others have gone on without this member, since one of them has lost it.
  bool excludes_self() const { return value.failed.contains(comm.rank); }

  /// A failed rank that some member had not acknowledged. It is the same at all members.
  std::optional<int> surprise() const {
    for (const int rank : value.failed) {
      if (!value.acknowledged.contains(rank)) return rank;
    }
    return std::nullopt;
  }

  /// Those of the ranks from `first` up to `end` that have not failed, in order.
  group survivors(int first, int end) const {
    std::vector<peer_id> left;
    for (int rank = first; rank < end; ++rank) {
      if (!value.failed.contains(rank)) left.push_back(comm.members.peer(rank));
    }
    return group(std::move(left));
  }

  /// This member's rank in the `survivors` from `first` on.
  int place_among_survivors(int first) const {
    const auto gone =
        std::distance(value.failed.lower_bound(first), value.failed.lower_bound(comm.rank));
    return comm.rank - first - static_cast<int>(gone);
  }

  const communicator comm;
  verdict value; ///< This member's contribution, and then what all have agreed.
  std::uint64_t serial = 0;
  operation* receipt = nullptr;
};

} // namespace herald::actors
