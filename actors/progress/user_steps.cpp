#include "actors/progress/user_steps.hpp"

#include "memory/os/wakeups.hpp"

namespace herald::actors {

void user_steps::post(user_step& step) {
  {
    const std::scoped_lock lock(mutex_);
    steps_.push_back(step);
    ++waiting_;
  }
  ++posted_; // Last, since a sleeper reads this and then looks for a step.
  memory::ring(bell_);
}

user_step* user_steps::find(bool and_take) {
  const std::scoped_lock lock(mutex_);
  for (user_step* step = steps_.front(); step != nullptr; step = chain<user_step>::after(*step)) {
    if (step->may_run_here != nullptr && !step->may_run_here(step->context)) continue;
    if (and_take) {
      steps_.erase(*step);
      --waiting_;
    }
    return step;
  }
  return nullptr;
}

} // namespace herald::actors
