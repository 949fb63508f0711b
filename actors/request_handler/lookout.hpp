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
  lookout(const roster& peers, const outlet& out, sender& sends)
      : roster_(peers), out_(out), sends_(sends) {}

  /// For a receive that is to wait. If it takes any source, returns why that would be in vain: one
  /// of its foreigners has died, or all its senders have gone.
  [[gnu::cold, gnu::noinline]] const peer_failure* watch_over(const operation& receive);

  void note_loss() { sound_.clear(); }

private:
  const roster& roster_;
  const outlet& out_;
  sender& sends_;
  std::set<std::uint64_t> sound_; ///< Contexts that have been looked into since the last loss.
};

} // namespace herald::actors
