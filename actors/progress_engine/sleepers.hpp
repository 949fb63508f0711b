#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

#include "actors/progress_engine/condition.hpp"
#include "actors/progress_engine/watch_set.hpp"
#include "actors/turn/board.hpp"

namespace herald::actors {

/// The callers that are asleep. At most one of them watches the epoll set, and the rest are
/// parked. A thread that has run actors wakes exactly those whose condition now holds.
class sleepers {
public:
  /// One caller's place among the sleepers, for as long as it lives.
  class bed {
  public:
    bed(sleepers& room, condition done);
    bed(const bed&) = delete;
    bed& operator=(const bed&) = delete;
    ~bed();

    /// Says that this caller will block on the epoll set. False if it has no reason to.
    bool begin_watch();

    /// Says that it is back, so that nobody rings for it.
    void end_watch();

    /// Blocks until it is woken, unless it has no reason to.
    void park(std::optional<duration> timeout);

  private:
    friend sleepers;
    enum class state { preparing, watching, parked, woken };

    bool should_block() const { return state_ != state::woken && !room_.board_.halted && !done_(); }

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

  sleepers(board& notices, const watch_set& watches);

  [[gnu::noinline]] void wake(whom choice);

private:
  void wake(bed& sleeper) const;

  board& board_;
  const watch_set& watches_;
  std::mutex mutex_;
  std::vector<bed*> beds_;
  memory::counter sleeps_;
  memory::counter wakeups_;
};

} // namespace herald::actors
