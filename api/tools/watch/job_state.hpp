#pragma once

// A job's state, from two samples of it. A rank that is the same in both did not change in between,
// and the whole first sample was taken before the second. So the ranks that are `still` form a
// consistent snapshot, though their hosts share no clock.

#include <algorithm>
#include <optional>

#include "actors/operations/held_locks.hpp"
#include "api/tools/watch/job_sample.hpp"

namespace herald::watch {

using actors::pending_entry;
using actors::waiter_entry;

struct rank_view {
  enum class presence { running, starting, finished, gone, silent };

  struct waiter {
    waiter_entry entry;
    std::vector<pending_entry> awaited;
    std::chrono::nanoseconds time;
  };

  struct lasting_call {
    actors::call_report::entry entry;
    std::chrono::nanoseconds time;
  };

  struct membership {
    std::string name;
    std::uint64_t size;
    std::uint64_t collectives_begun;
  };

  /// Envelopes and control frames.
  struct traffic {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
  };

  presence state = presence::silent;
  std::string host;
  pid_t pid = 0; ///< 0 if it was not seen.
  bool stopped = false;
  bool active = false; ///< Between the two looks, it passed messages or began a wait.

  /// It was not active, and the fields below are up to date.
  bool still = false;

  /// It has done nothing but poll. It is not `active`, and need not be `still`.
  bool only_polls = false;

  /// It has threads besides its waiters that may make calls.
  bool has_free_threads = true;

  /// It runs collectives that no caller waits for.
  bool has_background_collectives = false;

  std::vector<waiter> waiters;             ///< Those that were there both times.
  std::vector<lasting_call> lasting_calls; ///< Those to its handlers.
  std::vector<pending_entry> posted;
  std::vector<pending_entry> unexpected;
  std::uint64_t posted_count = 0;
  std::uint64_t unexpected_count = 0;
  std::uint64_t budget_used_bytes = 0;
  std::map<std::uint64_t, membership> communicators; ///< By context.
  std::map<unsigned, traffic> peers;
  std::map<std::uint64_t, std::string> variables; ///< As in `rank_stacks`.

  /// True unless a waiter says which operations it wants. Then `posted` is the best guess.
  bool awaits_nothing_named() const {
    return std::ranges::all_of(waiters, [](const waiter& each) { return each.awaited.empty(); });
  }

  bool has_left() const { return state == presence::finished || state == presence::gone; }
};

struct job_state {
  std::string program;
  std::set<std::string> hosts;
  std::vector<rank_view> ranks;

  /// By a region's context, the rank whose lock it is, and its index there.
  std::map<std::tuple<std::uint64_t, std::uint32_t, std::uint32_t>, rank_set> lock_holders;

  bool is_rank(std::uint32_t peer) const { return peer < ranks.size(); }

  /// True while something that `from` sent has yet to reach the request handler of `to`.
  bool in_flight(unsigned from, unsigned to) const;

  /// The same, or it cannot be ruled out.
  bool may_have_sent(unsigned from, unsigned to) const;

  /// The ranks that belong to one of `viewer`'s communicators. Unless all have been seen to, that
  /// is all those that may.
  rank_set members_of(unsigned viewer, std::uint64_t context) const;

  /// The ranks that could end one of `rank`'s operations.
  rank_set partners_of(unsigned rank, const pending_entry& work) const;

  /// The ranks that hold the lock which `work` waits for.
  rank_set holders_of(const pending_entry& work) const;

  /// The ranks that have not entered the collective which `waiter` waits for.
  rank_set missing_from(const waiter_entry& waiter) const;
};

job_state compare_samples(const job_sample& first, const job_sample& second);

/// The context of the communicator that a channel belongs to.
std::uint64_t communicator_of(std::uint64_t context);

bool is_collective(const pending_entry& work);

} // namespace herald::watch
