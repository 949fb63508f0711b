#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

#include "actors/kernel/kernel.hpp"
#include "actors/network/watch_set.hpp"
#include "actors/progress/condition.hpp"

namespace herald::actors {

/// The callers that are asleep. At most one of them watches the epoll set, and the rest are
/// parked. A thread that has run actors wakes exactly those whose condition now holds.
class sleepers {
public:
  /// One caller's place among the sleepers, for as long as it lives.
  class slot {
  public:
    slot(sleepers& room, condition done);
    slot(const slot&) = delete;
    slot& operator=(const slot&) = delete;
    ~slot();

    /// Says that this caller will block on the epoll set. False if it has no reason to.
    bool begin_watch();

    /// Says that it is back, so that nobody rings for it.
    void end_watch();

    /// Blocks until it is woken, unless it has no reason to.
    void park(std::optional<duration> timeout);

  private:
    friend sleepers;
    enum class state { preparing, watching, parked, woken };

    bool should_block() const {
      return state_ != state::woken && !room_.kernel_.halted && !done_();
    }

    sleepers& room_;
    condition done_;
    state state_ = state::preparing;
    std::condition_variable alarm_;
  };

  enum class whom {
    finished,
    finished_and_a_watcher, ///< Also one to take over the watch, if nobody has it.
    all,
  };

  sleepers(kernel& shared, const watch_set& watches);

  [[gnu::noinline]] void wake(whom choice);

private:
  void wake(slot& sleeper) const;

  kernel& kernel_;
  const watch_set& watches_;
  std::mutex mutex_;
  std::vector<slot*> slots_;
  memory::counter sleeps_;
  memory::counter wakeups_;
};

} // namespace herald::actors
