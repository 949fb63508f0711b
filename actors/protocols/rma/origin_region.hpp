#pragma once

#include <algorithm>
#include <functional>

#include "actors/operations/communicator.hpp"
#include "actors/operations/held_locks.hpp"
#include "actors/protocols/rma/exposure.hpp"
#include "actors/protocols/rma/origin_request.hpp"

namespace herald::actors {

/// What the RMA origin knows of its accesses to one rank's part of a region.
///
/// An adapter and the RMA target keep no order between them. So the origin uses one of the two at a
/// time, and changes only once all that it has sent has taken effect.
struct target_state {
  bool is_with_adapter() const { return !under_way.empty() && under_way.front().by_adapter; }
  bool is_with_target() const { return unconfirmed || (!under_way.empty() && !is_with_adapter()); }
  bool needs_flush() const { return unconfirmed || unplaced || fault; }

  origin_region& home;
  const int rank;
  const peer_id peer;
  part_description part{};      ///< For adapters. Its keys are cleared if those do not work.
  part_description described{}; ///< Where the owner's answer goes.
  request_list waiting{};
  request_list under_way{};
  bool unconfirmed = false; ///< A request has left since the last one that gets an answer.
  bool unplaced = false;    ///< The last thing that the adapter was given is a put.
  access_fault fault{};     ///< For the next flush.
  bool is_active = false;   ///< It is in its region's `active`, and counted as unsettled.
  std::array<chain_link<target_state>, 1> links{};
};

/// A region, as the RMA origin sees it.
struct origin_region {
  lock_claim claim_of(const access& what) const {
    return {comm.members.peer(what.rank).index, what.lock, what.mode == lock_mode::shared};
  }

  communicator comm;

  /// Null for a part that only its owner can describe. Set only if adapters may reach any.
  std::function<const part_description*(int rank)> reachable_part{};

  /// Zero when there is nothing to flush. It counts the operations that do not stand aside, and the
  /// active targets.
  std::atomic<std::size_t> unsettled{0};

  /// The puts and requests that get no answer. Only the origin writes it.
  std::atomic<std::uint64_t> sent_unanswered{0};

  held_locks shown_locks{};

  // The origin's, once the region is open.

  transport::peer_map<target_state> targets{}; ///< By rank. Each is made on first use.
  chain<target_state>
      active{}; ///< Those with requests, accesses to confirm or an error to tell of.
};

} // namespace herald::actors
