#include "actors/operations/member_failures.hpp"

#include "actors/operations/communicator.hpp"

namespace herald::actors {

void member_failures::catch_up(const communicator& comm, const failed_set& failed_ranks) {
  for (; seen_ < failed_ranks.size(); ++seen_) {
    const peer_failure& each = failed_ranks[seen_];
    if (comm.members.rank_of(each.peer) || (comm.home && comm.home->rank_of(each.peer)))
      failed_.push_back(&each);
  }
}

member_failures::report member_failures::read(const communicator& comm,
                                              const failed_set& failed_ranks) {
  const std::scoped_lock lock(mutex_);
  catch_up(comm, failed_ranks);
  report now{{}, acknowledged_};
  for (const peer_failure* each : failed_) now.failed.push_back(each->peer);
  return now;
}

std::size_t member_failures::acknowledge(const communicator& comm, const failed_set& failed_ranks,
                                         std::size_t count) {
  const std::scoped_lock lock(mutex_);
  catch_up(comm, failed_ranks);
  return acknowledged_ = std::clamp(count, acknowledged_, failed_.size());
}

const peer_failure* member_failures::first_unacknowledged(const communicator& comm,
                                                          const failed_set& failed_ranks) {
  const std::scoped_lock lock(mutex_);
  catch_up(comm, failed_ranks);
  return acknowledged_ < failed_.size() ? failed_[acknowledged_] : nullptr;
}

} // namespace herald::actors
