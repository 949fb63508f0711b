#include "actors/collective/chore_list.hpp"

#include "actors/collective/schedule.hpp"
#include "memory/wakeups.hpp"

namespace herald::actors {

void chore_list::post(schedule& plan) {
  {
    const std::scoped_lock lock(mutex_);
    plans_.push_back(plan);
    ++waiting_;
  }
  ++posted_; // Last, since a sleeper reads this and then looks for a chore.
  memory::ring(*bell_);
}

schedule* chore_list::find(bool and_take) {
  const std::scoped_lock lock(mutex_);
  for (schedule* plan = plans_.front(); plan != nullptr; plan = chain<schedule>::after(*plan)) {
    const reduction& op = plan->op();
    if (op.may_run_here != nullptr && !op.may_run_here(op.context)) continue;
    if (and_take) {
      plans_.erase(*plan);
      --waiting_;
    }
    return plan;
  }
  return nullptr;
}

} // namespace herald::actors
