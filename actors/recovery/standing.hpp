#pragma once

#include <mutex>
#include <vector>

#include "actors/recovery/casualty_list.hpp"

namespace herald::actors {

struct communicator;

/// What one member knows of a communicator's failures, and how many of them it has acknowledged.
/// Any thread may call this. `team` is always the communicator that it belongs to.
class standing {
public:
  struct report {
    std::vector<peer_id> failed; ///< Of both groups. A later report starts with the same.
    std::size_t acknowledged;    ///< The first so many.
  };

  report read(const communicator& team, const casualty_list& casualties);

  /// Acknowledges up to the first `count`, and returns how many are acknowledged now.
  std::size_t acknowledge(const communicator& team, const casualty_list& casualties,
                          std::size_t count);

  /// The first failure that has not been acknowledged, or null.
  const peer_failure* unacknowledged(const communicator& team, const casualty_list& casualties) {
    return casualties.size() != 0 ? first_unacknowledged(team, casualties) : nullptr;
  }

  /// Numbers the communicator's agreements, from 1.
  std::uint64_t next_agreement() { return ++agreements_; }

private:
  [[gnu::cold, gnu::noinline]] const peer_failure* first_unacknowledged(
      const communicator& team, const casualty_list& casualties);
  void catch_up(const communicator& team, const casualty_list& casualties);

  std::atomic<std::uint64_t> agreements_{0};
  std::mutex mutex_;
  std::size_t seen_ = 0; ///< How many of the runtime's casualties have been looked at.
  std::vector<const peer_failure*> failed_;
  std::size_t acknowledged_ = 0;
};

} // namespace herald::actors
