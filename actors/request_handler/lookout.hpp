#pragma once

#include <set>

#include "actors/request_handler/sender.hpp"

namespace herald::actors {

/// Sees to it that no receive waits for ever on another job that has died.
///
/// A launcher ends a job that loses a rank, but nobody ends the jobs that are connected to it. Only
/// a link tells of a foreigner's death, so a receive makes the links to those who could match it.
class lookout {
public:
  lookout(const roster& peers, const outlet& out, sender& sends, bool keeps_going)
      : roster_(peers), out_(out), sends_(sends), keeps_going_(keeps_going) {}

  /// For a receive that is to wait. If it takes any source, returns why that would be in vain: one
  /// of its foreigners has died, or all its senders have gone. In a job that keeps going, a death
  /// is left to the communicator's `standing`.
  [[gnu::cold, gnu::noinline]] const peer_failure* watch_over(const operation& receive);

  /// One that never answered may as well have finished in good order before it was hailed.
  bool shows_death(const peer_failure& failure) const {
    return failure.kind == outcome::peer_failed &&
           (!failure.peer.is_foreign() || sends_.has_heard_from(failure.peer));
  }

  void note_loss() { sound_.clear(); }

private:
  const roster& roster_;
  const outlet& out_;
  sender& sends_;
  const bool keeps_going_;
  std::set<std::uint64_t> sound_; ///< Contexts that have been looked into since the last loss.
};

} // namespace herald::actors
