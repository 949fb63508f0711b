#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "actors/operations/failed_set.hpp"

namespace herald::actors {

struct communicator;

/// What one member knows of a communicator's failures, and how many of them it has acknowledged.
/// Any thread may call this. `comm` is always the communicator that it belongs to.
class member_failures {
public:
  struct report {
    std::vector<peer_id> failed; ///< Of both groups. A later report starts with the same.
    std::size_t acknowledged;    ///< The first so many.
  };

  report read(const communicator& comm, const failed_set& failed_ranks);

  /// Acknowledges up to the first `count`, and returns how many are acknowledged now.
  std::size_t acknowledge(const communicator& comm, const failed_set& failed_ranks,
                          std::size_t count);

  /// The first failure that has not been acknowledged, or null.
  const peer_failure* unacknowledged(const communicator& comm, const failed_set& failed_ranks) {
    return failed_ranks.size() != 0 ? first_unacknowledged(comm, failed_ranks) : nullptr;
  }

  /// Numbers the communicator's agreements, from 1.
  std::uint64_t next_agreement() { return ++agreements_; }

  /// When this member's collectives on the communicator end early. See `collective_abort`.
  struct abort_state {
    // For processes that meet to make a communicator. These are set before its first collective.
    std::optional<std::uint64_t> parent_context; ///< Revoking that one ends the meeting.
    std::vector<peer_id> represented;            ///< Their failures count as those of members.

    /// Once it is set, every collective fails at once.
    std::atomic<const peer_failure*> cause{nullptr};
  } aborts;

private:
  [[gnu::cold, gnu::noinline]] const peer_failure* first_unacknowledged(
      const communicator& comm, const failed_set& failed_ranks);
  void catch_up(const communicator& comm, const failed_set& failed_ranks);

  std::atomic<std::uint64_t> agreements_{0};
  std::mutex mutex_;
  std::size_t seen_ = 0; ///< How many of the runtime's failed ranks have been looked at.
  std::vector<const peer_failure*> failed_;
  std::size_t acknowledged_ = 0;
};

} // namespace herald::actors
