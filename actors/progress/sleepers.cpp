#include "actors/progress/sleepers.hpp"

#include <utility>

namespace herald::actors {

sleepers::sleepers(kernel& shared, const watch_set& watches)
    : kernel_(shared),
      watches_(watches),
      sleeps_(shared.counters.add({"sleeps", "Times that a caller went to sleep in the kernel."})),
      wakeups_(shared.counters.add({"wakeups", "Times that a sleeping caller woke up."})) {}

sleepers::slot::slot(sleepers& room, condition done) : room_(room), done_(done) {
  const std::scoped_lock lock(room_.mutex_);
  room_.slots_.push_back(this);
  room_.kernel_.add_sleeper();
}

sleepers::slot::~slot() {
  const std::scoped_lock lock(room_.mutex_);
  std::erase(room_.slots_, this);
  --room_.kernel_.sleepers;
}

bool sleepers::slot::begin_watch() {
  const std::scoped_lock lock(room_.mutex_);
  state_ = should_block() ? state::watching : state::woken;
  if (state_ == state::watching) room_.sleeps_.add();
  return state_ == state::watching;
}

void sleepers::slot::end_watch() {
  const std::scoped_lock lock(room_.mutex_);
  room_.wakeups_.add();
  state_ = state::woken;
}

void sleepers::slot::park(std::optional<duration> timeout) {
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
  for (slot* each : slots_) {
    if (choice == whom::all || !each->should_block()) wake(*each);
    covered |= each->state_ == slot::state::watching || each->state_ == slot::state::woken;
  }
  if (choice == whom::finished_and_a_watcher && !covered && !slots_.empty()) wake(*slots_.front());
}

void sleepers::wake(slot& sleeper) const {
  const slot::state was = std::exchange(sleeper.state_, slot::state::woken);
  if (was == slot::state::watching) watches_.ring();
  if (was == slot::state::parked) sleeper.alarm_.notify_one();
}

} // namespace herald::actors
