#include "actors/progress_engine/sleepers.hpp"

#include <utility>

namespace herald::actors {

sleepers::sleepers(board& notices, const watch_set& watches)
    : board_(notices),
      watches_(watches),
      sleeps_(notices.counters.add({"sleeps", "Times that a caller went to sleep in the kernel."})),
      wakeups_(notices.counters.add({"wakeups", "Times that a sleeping caller woke up."})) {}

sleepers::bed::bed(sleepers& room, condition done) : room_(room), done_(done) {
  const std::scoped_lock lock(room_.mutex_);
  room_.beds_.push_back(this);
  // The sleeper counts itself and then tests; a completer stores and then reads the count.
  ++room_.board_.sleepers;
}

sleepers::bed::~bed() {
  const std::scoped_lock lock(room_.mutex_);
  std::erase(room_.beds_, this);
  --room_.board_.sleepers;
}

bool sleepers::bed::begin_watch() {
  const std::scoped_lock lock(room_.mutex_);
  state_ = should_block() ? state::watching : state::woken;
  if (state_ == state::watching) room_.sleeps_.add();
  return state_ == state::watching;
}

void sleepers::bed::end_watch() {
  const std::scoped_lock lock(room_.mutex_);
  room_.wakeups_.add();
  state_ = state::woken;
}

void sleepers::bed::park(std::optional<duration> timeout) {
  std::unique_lock lock(room_.mutex_);
  if (should_block()) {
    state_ = state::parked;
    room_.sleeps_.add();
    const auto woken = [&] { return state_ == state::woken; };
    if (timeout) {
      alarm_.wait_for(lock, *timeout, woken);
    } else {
      alarm_.wait(lock, woken);
    }
    room_.wakeups_.add();
  }
  state_ = state::woken;
}

void sleepers::wake(whom choice) {
  const std::scoped_lock lock(mutex_);
  // A woken sleeper polls, and then either takes the watch or passes it on.
  bool covered = false;
  for (bed* each : beds_) {
    if (choice == whom::all || !each->should_block()) wake(*each);
    covered |= each->state_ == bed::state::watching || each->state_ == bed::state::woken;
  }
  if (choice == whom::finished_and_a_watcher && !covered && !beds_.empty()) wake(*beds_.front());
}

void sleepers::wake(bed& sleeper) const {
  const bed::state was = std::exchange(sleeper.state_, bed::state::woken);
  if (was == bed::state::watching) watches_.ring();
  if (was == bed::state::parked) sleeper.alarm_.notify_one();
}

} // namespace herald::actors
