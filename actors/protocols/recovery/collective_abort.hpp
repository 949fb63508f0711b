#pragma once

#include <deque>
#include <map>

#include "actors/operations/communicator.hpp"
#include "actors/operations/communicator_table.hpp"
#include "actors/protocols/matching/receiver.hpp"

namespace herald::actors {

/// Ends the collectives that wait for a live rank whose program has left them after a failure.
///
/// A death can fail a collective on some ranks only. Those go off to recover, while the rest wait
/// for them in the next collective, perhaps on an object that no revocation reaches. Ending all
/// collectives at the news of a death would mend that, but would also fail those in which the dead
/// rank had done its part.
///
/// So a rank whose communicator has a failed member sends an `abort_query` to each peer that it
/// has a collective's transfer with. The peer answers with an `abort_notice` once its program knows
/// of that failure. The notice follows the peer's messages for all the collectives that it has
/// finished, so a transfer that is still unmatched then belongs to a later one, and fails. From
/// then on all of this rank's transfers on that communicator fail, since a late message could be
/// taken for one of the next round.
class collective_abort {
public:
  /// The frames keep their places among the request handler's messages. Each names a failed rank:
  /// its job as the number, or 0 for the job of both ends, and its rank as the value.
  enum class type : std::uint8_t {
    abort_query = static_cast<std::uint8_t>(wire::type::first_extension),
    abort_notice,
  };

  collective_abort(const extension::host& handler, const communicator_table& communicators,
                   peer_id self)
      : host_(handler), table_(communicators), self_(self) {}

  /// Returns true if it has ended the operation.
  bool before_start(operation& target);

  /// For a failure that is confirmed, and so one that all survivors of its job hear of.
  void on_failure(peer_id failed);

  /// Returns false if the frame is not one of its own.
  bool on_frame(link& from, const frame::header& header);

  /// Ends the transfers whose collectives can no longer finish.
  void review_transfers();

  /// Sends the notices that are due, after the program has learnt of a failure.
  void answer_queries();

private:
  /// This job's ranks have 0 for their job.
  using rank_name = transport::global_name;

  struct failed_rank {
    rank_name name;
    peer_failure cause{outcome::peer_failed, {}, "it has failed"}; ///< Its peer is found on use.
    bool has_aborted = false;        ///< It has ended one of this rank's collectives.
    std::map<peer_id, bool> asked{}; ///< The peers, and whether each has answered.
    std::vector<peer_id> askers{};   ///< Those that this rank has yet to answer.
  };

  /// What a transfer ends with, unless its result is `success`.
  using ending = sender::ending;

  /// Which of `failures_` are members of one communicator.
  struct failed_members {
    std::size_t checked = 0;
    std::vector<std::size_t> places;
  };

  ending review(const operation& transfer, bool has_match);
  const std::vector<std::size_t>& failed_members_of(const communicator& comm);
  std::optional<peer_id> member_named(const communicator& comm, rank_name name) const;
  bool is_reported(const failed_rank& failed) const;
  failed_rank& entry_for(rank_name name);
  rank_name name_of(peer_id peer) const;
  void send(type what, peer_id to, rank_name about);

  const extension::host& host_;
  const communicator_table& table_;
  const peer_id self_;
  std::deque<failed_rank> failures_;
  std::map<std::weak_ptr<member_failures>, failed_members, std::owner_less<>> communicators_;
  bool has_new_abort_ = false;
};

} // namespace herald::actors
