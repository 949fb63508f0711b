#include "actors/operations/communicator_table.hpp"

#include "memory/os/fork_lock.hpp"

namespace herald::actors {

void communicator_table::on_change(std::function<void()> wake) {
  const std::scoped_lock lock(lock_);
  wake_ = std::move(wake);
}

std::vector<communicator_table::change> communicator_table::take_changes() {
  const std::scoped_lock lock(lock_);
  return std::exchange(changes_, {});
}

void communicator_table::note(const change& news) {
  if (!wake_) return;
  changes_.push_back(news);
  wake_();
}

std::shared_ptr<const void> communicator_table::add(const communicator& comm, bool is_made) {
  const std::uint64_t context = comm.context;
  const circle members{comm.own_group(),
                       comm.is_inter() ? std::optional(comm.members) : std::nullopt, comm.rank,
                       is_made};
  // The fixed contexts never go. In a forked child, another thread may have left the lock taken.
  std::shared_ptr<const void> lease(
      this, [self = shared_from_this(), context, depth = memory::fork_depth](const void*) mutable {
        const auto table = std::move(self); // The entry's weak pointer keeps this deleter.
        if (context >= fixed_contexts * context_stride && depth == memory::fork_depth)
          table->remove(context);
      });
  std::shared_ptr<const void> earlier; // Either may be the last copy, and must outlast the lock.
  const std::scoped_lock lock(lock_);
  entry& found = present_.try_emplace(context, entry{members, {}}).first->second;
  earlier = found.lease.lock();
  if (earlier) return earlier;
  found.lease = lease;
  if (revoked_.contains(context)) note({context, false});
  return lease;
}

void communicator_table::remove(std::uint64_t context) noexcept try {
  const std::scoped_lock lock(lock_);
  const auto found = present_.find(context);
  if (found == present_.end() || !found->second.lease.expired()) return;
  just_gone_.emplace_back(context, std::move(found->second.members));
  if (just_gone_.size() > kept_after_going) just_gone_.pop_front();
  present_.erase(found);
  gone_.add(context);
  if (revoked_.contains(context)) gone_revoked_.add(context);
  revoked_.erase(context);
  note({context, true});
} catch (const std::bad_alloc&) {
  // What it has left behind then stays.
}

std::optional<communicator_table::circle> communicator_table::members_on(
    std::uint64_t context) const {
  const std::scoped_lock lock(lock_);
  if (const auto found = present_.find(context); found != present_.end())
    return found->second.members;
  for (const auto& [former, members] : just_gone_) {
    if (former == context) return members;
  }
  return std::nullopt;
}

bool communicator_table::has_gone(std::uint64_t context) const {
  const std::scoped_lock lock(lock_);
  return gone_.contains(context);
}

std::set<peer_id> communicator_table::externals() const {
  std::vector<group> groups;
  std::unique_lock lock(lock_);
  for (const auto& [context, each] : present_) {
    groups.push_back(each.members.own);
    if (each.members.other) groups.push_back(*each.members.other);
  }
  lock.unlock();
  std::set<peer_id> found;
  for (const group& members : groups) {
    for (int rank = 0; members.has_externals() && rank < members.size(); ++rank) {
      if (members.peer(rank).is_external()) found.insert(members.peer(rank));
    }
  }
  return found;
}

bool communicator_table::revoke(std::uint64_t context) {
  const std::scoped_lock lock(lock_);
  has_revoked_any_ = true;
  if (!gone_.contains(context)) return revoked_.insert(context).second;
  const bool is_new = !gone_revoked_.contains(context);
  gone_revoked_.add(context);
  return is_new;
}

bool communicator_table::find_revoked(std::uint64_t context) const {
  const std::scoped_lock lock(lock_);
  return revoked_.contains(context) || gone_revoked_.contains(context);
}

} // namespace herald::actors
