#pragma once

#include <deque>
#include <set>

#include "actors/request_handler/outlet.hpp"

namespace herald::actors {

/// Sees to it that every rank hears of a failure in its job, though only a link can tell of one.
///
/// Each rank links to its **neighbours**: those at each power of two from it, either way round.
/// Barriers use the same links. Whoever loses a neighbour tells the others, and each of them tells
/// its own. A rank takes the next one along for a neighbour that has failed, so the survivors stay
/// joined however many do. Nothing is sent while all is well, and no rank is ever asked to answer
/// in time.
class vigil {
public:
  vigil(outlet& out, notifier& alarms, const clock& time, peer_id self, std::size_t job_size)
      : out_(out),
        alarms_(alarms),
        time_(time),
        self_(self.index),
        size_(static_cast<std::uint32_t>(job_size)) {}

  /// Links to the neighbours. `receipt` completes once each has answered, or is lost. A rank that
  /// never calls this still serves those that do.
  void muster(operation& receipt);

  /// Passes on other news that every rank must hear, to present neighbours and to later ones.
  void tell_all(const wire::frame_header& news);

  void on_greeting(peer_id from);
  void on_obituary(peer_id from, std::uint64_t rank, std::uint64_t witness);
  void on_peer_lost(const peer_failure& failure);

  /// Says whether a peer that has been lost is known to have failed. One that could not be dialled
  /// may have left in good order, and only its neighbours can tell.
  bool confirms(const peer_failure& failure) const;

  /// Gives a failure the cause that was heard, if it was heard of first.
  peer_failure explain(const peer_failure& failure) const;

  /// Returns false if this is not its own timer.
  bool on_alarm(const operation& late);

private:
  struct suspect {
    std::uint32_t rank;
    time_point until;
  };

  std::uint32_t rank_of(peer_id sender) const;
  bool is_gone(std::uint32_t rank) const;
  void befriend(std::uint32_t rank);
  void spread(std::uint32_t rank, std::uint32_t witness);
  void tell(std::uint32_t neighbour, std::uint32_t rank, std::uint32_t witness);
  void choose_neighbours();
  void settle_muster();

  outlet& out_;
  notifier& alarms_;
  const clock& time_;
  const std::uint32_t self_;
  const std::uint32_t size_;
  std::set<std::uint32_t> neighbours_;
  std::set<std::uint32_t> unheard_; ///< Those of them that have not greeted this rank.
  std::map<std::uint32_t, std::uint32_t> witnesses_; ///< For each failed rank, who found that.
  std::vector<wire::frame_header> news_;
  std::deque<suspect> suspects_; ///< Failed ranks whose links may still end by themselves.
  operation timer_;
  operation* muster_ = nullptr;
};

} // namespace herald::actors
