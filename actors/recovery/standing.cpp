#include "actors/recovery/standing.hpp"

#include "actors/communicator.hpp"

namespace herald::actors {

void standing::catch_up(const communicator& team, const casualty_list& casualties) {
  for (; seen_ < casualties.size(); ++seen_) {
    const peer_failure& each = casualties[seen_];
    if (team.members.rank_of(each.peer) || (team.home && team.home->rank_of(each.peer)))
      failed_.push_back(&each);
  }
}

standing::report standing::read(const communicator& team, const casualty_list& casualties) {
  const std::scoped_lock lock(mutex_);
  catch_up(team, casualties);
  report now{{}, acknowledged_};
  for (const peer_failure* each : failed_) now.failed.push_back(each->peer);
  return now;
}

std::size_t standing::acknowledge(const communicator& team, const casualty_list& casualties,
                                  std::size_t count) {
  const std::scoped_lock lock(mutex_);
  catch_up(team, casualties);
  return acknowledged_ = std::clamp(count, acknowledged_, failed_.size());
}

const peer_failure* standing::first_unacknowledged(const communicator& team,
                                                   const casualty_list& casualties) {
  const std::scoped_lock lock(mutex_);
  catch_up(team, casualties);
  return acknowledged_ < failed_.size() ? failed_[acknowledged_] : nullptr;
}

} // namespace herald::actors
