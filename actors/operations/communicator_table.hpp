#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "actors/operations/communicator.hpp"
#include "actors/operations/context_set.hpp"
#include "memory/cpu/spin_lock.hpp"

namespace herald::actors {

/// What a runtime knows of a communicator by its context alone: its members, whether it has been
/// revoked, and whether it has gone. Any thread may call it, and only the revocation actor revokes.
class communicator_table : public std::enable_shared_from_this<communicator_table> {
public:
  /// The members of both groups, in a circle that is the same at each of them.
  struct circle {
    int size() const { return own.size() + (other ? other->size() : 0); }

    /// The member that is `distance` further on than this one.
    peer_id after(int distance) const {
      const auto place = static_cast<int>((std::int64_t{rank} + distance) % size());
      return other && place >= own.size() ? other->peer(place - own.size()) : own.peer(place);
    }

    group own;
    std::optional<group> other;
    int rank;
    bool is_made; ///< Otherwise making it has failed here, and these are all who took part.
  };

  /// A communicator has gone, or has been made after it was revoked.
  struct change {
    std::uint64_t context;
    bool has_gone;
  };

  explicit communicator_table(std::uint32_t job_size) : gone_(job_size), gone_revoked_(job_size) {}

  /// `wake` is called when there are changes to take. It must only schedule.
  void on_change(std::function<void()> wake);
  std::vector<change> take_changes();

  /// The communicator is here until the last copy of the result has gone, which may outlive the
  /// runtime. A context that is here already keeps its members.
  std::shared_ptr<const void> add(const communicator& comm, bool is_made = true);

  /// Also finds the last few that have gone.
  std::optional<circle> members_on(std::uint64_t context) const;

  bool has_gone(std::uint64_t context) const;

  /// The peers of other jobs that are members of any.
  std::set<peer_id> externals() const;

  /// Returns false if it had been revoked already.
  bool revoke(std::uint64_t context);

  bool has_revoked_any() const { return has_revoked_any_; }

  bool is_revoked(std::uint64_t context) const {
    return has_revoked_any_.load(std::memory_order_relaxed) && find_revoked(context);
  }

  /// True if an envelope is void. Calls to handlers outlast their communicator's revocation.
  bool voids(const envelope& label) const {
    const subcontext way = subcontext_of(label.context);
    return is_revoked(label.context - static_cast<std::uint64_t>(way)) &&
           (way <= subcontext::collectives || way == subcontext::partitions);
  }

  /// A member that has just freed a communicator can still pass on its revocation.
  static constexpr std::size_t kept_after_going = 16;

private:
  struct entry {
    circle members;
    std::weak_ptr<const void> lease;
  };

  [[gnu::noinline]] bool find_revoked(std::uint64_t context) const;
  void remove(std::uint64_t context) noexcept;
  void note(const change& news);

  std::atomic<bool> has_revoked_any_{false};
  mutable memory::spin_lock lock_;
  std::unordered_map<std::uint64_t, entry> present_;
  std::unordered_set<std::uint64_t> revoked_; ///< Of those that are present, or are yet to be made.
  std::deque<std::pair<std::uint64_t, circle>> just_gone_;
  context_set gone_;
  context_set gone_revoked_;
  std::vector<change> changes_;
  std::function<void()> wake_;
};

} // namespace herald::actors
