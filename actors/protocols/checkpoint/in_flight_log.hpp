#pragma once

#include <deque>
#include <map>
#include <set>

#include "actors/operations/communicator_table.hpp"
#include "actors/protocols/checkpoint/messages.hpp"
#include "actors/protocols/matching/receiver.hpp"
#include "actors/protocols/recovery/messages.hpp"

namespace herald::actors {

/// Takes one request handler's part of a consistent cut, by Chandy and Lamport's markers.
///
/// A marker is an empty synchronous message, so it keeps its place among a sender's others, and its
/// completion says that all before it have come. At its cut a rank sends one to each peer that it
/// has sent anything to. Any other peer gets one before its next message.
///
/// A message that comes before its sender's marker and after this rank's cut is saved: fetched
/// whole, noted, and only then matched. One that comes after the marker and before the cut is held
/// back until the cut. Either way, later messages from its sender wait in line behind it.
///
/// Only the program's own messages on one communicator can be saved. Those of collectives,
/// partitions and calls are **watched**: they pass at once, and spoil the cut if they cross it.
class in_flight_log final : public extension {
public:
  struct setup {
    const checkpoint_ports& checkpoints;
    const recovery_ports& recovery;
    const communicator_table& communicators;
    port<operation_done> done; ///< Its own.
    std::uint32_t self;
    std::size_t budget_bytes;
  };

  in_flight_log(const host& handler, const setup& how);

  void handle(const take_step& message);
  void handle(const checkpoint_begun& message);
  void handle(const context_revoked& message);
  void handle(const operation_done& message);

  bool before_start(operation& work) override;
  void before_cancelling_send() override;
  bool intercepts(peer_id from, const envelope& label) const override;
  void on_intercepted(held_message& message) override;
  bool withdraw(peer_id from, std::uint64_t number) override;
  void on_peer_lost(const peer_lost& news) override;

private:
  struct held_back {
    held_message* message;
    bool is_early = false; ///< It follows the marker of a cut that this rank has not made.
    std::shared_ptr<operation> fetch{}; ///< Set if it is being saved. It fills `message`.
  };

  struct source {
    std::uint64_t cut = 0; ///< That of its latest marker.
    std::uint64_t marker_number = 0;
    std::deque<held_back> line;
  };

  bool is_rank(peer_id peer) const { return host_.peers.is_rank(peer); }
  void cut(recording& log);
  void replay(const recording& log);
  void check_for_loose_ends();
  void mark(std::uint32_t rank);
  void on_marker(held_message& marker);
  void save(held_message& message);
  std::shared_ptr<operation> new_operation(action kind);
  void advance(source& from);
  void note(const operation& fetch, held_message& message);
  void release_early(source& from);
  void object(const char* reason);
  void settle();

  const setup setup_;
  bool is_listening_ = false;
  bool is_marking_ = false;
  bool has_lost_a_rank_ = false;
  bool has_given_up_ = false;
  std::uint64_t cut_ = 0;       ///< The number of this rank's latest.
  std::uint64_t cut_heard_ = 0; ///< The highest that another rank is known to have made.
  recording* recording_ = nullptr;
  const char* objection_ = nullptr;
  std::optional<take_step> step_; ///< One that has yet to complete.
  std::set<std::uint32_t> marked_;
  std::map<std::uint32_t, source> sources_;
  std::map<const operation*, std::shared_ptr<operation>> under_way_;

  /// Watched messages that have come after a marker and before the cut.
  std::size_t early_watched_ = 0;
  std::size_t markers_out_ = 0;
  std::size_t saving_ = 0;
  std::size_t room_bytes_ = 0; ///< What this checkpoint has left of the budget.
  std::size_t held_ = 0;
  memory::counter saved_;
  memory::counter shown_held_;
};

} // namespace herald::actors
