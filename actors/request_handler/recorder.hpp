#pragma once

#include <deque>
#include <map>
#include <set>

#include "actors/checkpoint/recording.hpp"
#include "actors/request_handler/receiver.hpp"

namespace herald::actors {

/// Takes this rank's part of a consistent cut, by markers. Waves are numbered from 1.
///
/// A marker is an empty synchronous message, so it keeps its place among a sender's others, and its
/// completion says that all before it have come. At its cut a rank sends one to each peer that it
/// has sent anything to, and to a few more so that all hear of the wave. Any other peer gets one
/// before its next message. So a wave makes no links between all pairs of ranks.
///
/// A message that comes before its sender's marker and after this rank's cut is saved: fetched
/// whole, noted, and only then matched. One that comes after the marker and before the cut is held
/// back until the cut. Either way, later messages from its sender wait in line behind it.
///
/// Only the program's own messages on one communicator can be saved. Those of collectives,
/// partitions and calls are **watched**: they pass at once, and spoil the cut if they cross it.
class recorder {
public:
  recorder(actor& owner, const revocation_list& revoked, const directory& actors, outlet& out,
           sender& sends, receiver& receives, peer_id self, std::size_t job_size,
           std::size_t budget_bytes);

  /// While this is false, only a marker need be shown to `intercepts`.
  bool is_listening() const { return is_listening_; }

  /// While this is true, each send must be shown to `before_send`.
  bool is_marking() const { return is_marking_; }

  /// Starts one of the actions from `cut` to `replay`.
  void start(operation& step);

  void before_send(const operation& send);
  void before_cancelling_send();
  bool intercepts(peer_id from, const envelope& label) const;
  void on_message(held_message& message);

  /// Drops a message that only waits in line, and says whether there was one.
  bool withdraw(peer_id from, std::uint64_t number);

  void on_done(const operation& work);
  void on_peer_lost(const peer_failure& failure);
  void on_revocation();

  /// True if a wave is on that can never end well, since a rank has failed.
  bool is_in_vain() const { return has_lost_a_rank_ && (is_listening_ || is_marking_); }

  /// Lets go of all that is held back, for good.
  void give_up();

private:
  struct detainee {
    held_message* message;
    bool is_early = false; ///< It follows the marker of a wave that this rank is not in.
    std::shared_ptr<operation> fetch{}; ///< Set if it is being saved. It fills `message`.
  };

  struct source {
    std::uint64_t wave = 0; ///< That of its latest marker.
    std::uint64_t marker_number = 0;
    std::deque<detainee> line;
  };

  bool is_rank(peer_id peer) const { return peer.index < size_; }
  void cut(operation& step);
  void check_for_loose_ends();
  void mark(std::uint32_t rank);
  void on_marker(held_message& marker);
  void save(held_message& message);
  std::shared_ptr<operation> new_operation(action kind);
  void advance(source& from);
  void note(const operation& fetch, held_message& message);
  void release_early(source& from);
  void object(std::string_view reason);
  void settle();

  const revocation_list& revoked_;
  const directory& actors_;
  outlet& out_;
  sender& sends_;
  receiver& receives_;
  const std::uint32_t self_;
  const std::size_t size_;
  const std::size_t budget_bytes_;

  bool is_listening_ = false;
  bool is_marking_ = false;
  bool has_lost_a_rank_ = false;
  bool has_given_up_ = false;
  std::uint64_t wave_ = 0;       ///< That of this rank's latest cut.
  std::uint64_t wave_heard_ = 0; ///< That of the latest marker.
  recording* recording_ = nullptr;
  operation* step_ = nullptr; ///< A `cut` or a `seal` that has yet to complete.
  std::set<std::uint32_t> marked_;
  std::map<std::uint32_t, source> sources_;
  std::map<const operation*, std::shared_ptr<operation>> under_way_;
  std::size_t early_watched_ =
      0; ///< Watched messages that have come after a marker and before the cut.
  std::size_t markers_out_ = 0;
  std::size_t saving_ = 0;
  std::size_t room_bytes_ = 0; ///< What this wave has left of the budget.
  std::size_t detained_ = 0;
  memory::counter saved_;
  memory::counter shown_detained_;
};

} // namespace herald::actors
