#include "actors/protocols/collective/schedule.hpp"

namespace herald::actors {

void schedule::begin(const communicator& comm, origin client, const reduction& op) {
  comm_ = &comm;
  serial_ = 0;
  signature_ = {client};
  count_ = -1;
  is_open_ = is_size_binding_ = starts_in_any_order_ = has_sequel_ = false;
  op_ = op;
  clear();
}

void schedule::rewind() {
  enrol();
  next_step_ = step_bytes_done_ = 0;
  fault_ = {};
  thrown_ = nullptr;
  spoilt_ = is_abandoned_ = false;
  broadcast_bytes_ = SIZE_MAX;
  state_.store(state::running, std::memory_order_relaxed);
}

void schedule::run_users_code() noexcept {
  const step& combination = steps_[next_step_++];
  try {
    op_.combine(combination.from, combination.to);
  } catch (...) {
    thrown_ = std::current_exception();
    if (fault_.result == outcome::success) fault_ = {outcome::operator_threw};
    spoilt_ = true;
  }
  state_.store(state::running, std::memory_order_relaxed);
}

} // namespace herald::actors
