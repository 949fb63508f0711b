#include "actors/collective/schedule.hpp"

namespace herald::actors {

void schedule::begin(const communicator& team, const reduction& op) {
  team_ = &team;
  serial_ = 0;
  kind_ = nullptr;
  op_ = op;
  clear();
}

void schedule::rewind() {
  enrol();
  next_step_ = 0;
  fault_ = {};
  spoilt_ = false;
  state_.store(state::running, std::memory_order_relaxed);
}

void schedule::run_users_code() {
  const step& combination = steps_[next_step_++];
  op_.combine(combination.from, combination.to);
  state_.store(state::running, std::memory_order_relaxed);
}

} // namespace herald::actors
