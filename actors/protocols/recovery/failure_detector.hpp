#pragma once

#include <deque>
#include <map>
#include <set>

#include "actors/channel/protocol.hpp"
#include "actors/protocols/recovery/messages.hpp"

namespace herald::actors {

/// The actor that sees to it that every rank hears of a failure in its job, though only a link can
/// tell of one.
///
/// Each rank links to its **neighbours**: those at each power of two from it, either way round.
/// Barriers use the same links. Whoever loses a neighbour tells the others, and each of them tells
/// its own. A rank takes the next one along for a neighbour that has failed, so the survivors stay
/// joined however many do. Nothing is sent while all is well, and no rank is ever asked to answer
/// in time.
///
/// The failed rank is told too, since it may only have lost a link.
///
/// The next one along may have left in good order, which a failed call could not tell from a death.
/// So its neighbours pass that on once a rank beside it has failed, and are given a moment for it.
class failure_detector final : public protocol {
public:
  enum class type : std::uint8_t {
    greeting = frame::message_types, ///< The sender takes the receiver for a neighbour.
    failure,   ///< The number is a rank that has failed. Value: the rank that found that.
    departure, ///< The number is a rank that has left in good order.
  };

  explicit failure_detector(const protocol_setup& setup);

  using protocol::handle;

  /// A rank that never asks for this still serves those that do.
  [[gnu::noinline]] void handle(const connect_neighbours& message);

private:
  struct suspect {
    std::uint32_t rank;
    time_point until;
  };

  void on_frame(link& from, const frame::header& header, frame::bytes payload) override;
  void on_peer_lost(const peer_lost& news, link* with) override;
  void on_alarm() override;

  void choose_neighbours();
  void add_neighbour(std::uint32_t rank);
  void note_answer(std::uint32_t rank, const peer_failure* failure);
  void on_failure_frame(std::uint32_t from, std::uint64_t rank, std::uint64_t witness);
  void accept_exclusion(std::uint32_t witness);
  void spread(std::uint32_t rank, std::uint32_t witness);
  void spread_departures();
  void tell(std::uint32_t neighbour, const frame::header& news);
  void confirm_failures();
  peer_failure failure_heard_of(std::uint32_t rank) const;

  const std::uint32_t self_;
  const std::uint32_t size_;
  std::set<std::uint32_t> neighbours_;
  std::set<std::uint32_t> unheard_;                  ///< Those that have not greeted this rank.
  std::map<std::uint32_t, std::uint32_t> witnesses_; ///< For each failed rank, who found that.
  std::set<std::uint32_t> departed_;
  std::set<std::uint32_t> departures_told_;
  time_point repair_at_ = never; ///< When failed neighbours are to be replaced.
  std::deque<suspect> suspects_; ///< Failed ranks whose links may still end by themselves.
  std::vector<const peer_failure*> unconfirmed_;
  bool is_excluded_ = false;
  operation* connected_ = nullptr; ///< The receipt of `connect_neighbours`.
};

} // namespace herald::actors
