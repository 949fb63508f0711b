#include "api/cpp/state.hpp"
#include "api/start.hpp"

namespace herald {
namespace detail {
namespace {

errc code_for(actors::outcome result) {
  switch (result) {
    case actors::outcome::truncated: return errc::truncated;
    case actors::outcome::too_many_envelopes: return errc::too_many_envelopes;
    case actors::outcome::peer_closed: return errc::peer_closed;
    case actors::outcome::peer_failed: return errc::peer_failed;
    case actors::outcome::unreachable: return errc::unreachable;
    default: return errc::cancelled;
  }
}

} // namespace

operation_state* operation_state::make(const std::shared_ptr<communicator_state>& owner) {
  const std::scoped_lock lock(owner->pool_mutex);
  return new (owner->operation_pool.take(sizeof(operation_state))) operation_state{owner, {}, {}};
}

void operation_state::destroy(operation_state* state) {
  const std::shared_ptr<communicator_state> owner = std::move(state->owner);
  std::destroy_at(state);
  const std::scoped_lock lock(owner->pool_mutex);
  owner->operation_pool.give(state, sizeof(operation_state));
}

result<status> result_of(const actors::operation& work) {
  if (!work.done.load(std::memory_order_acquire))
    return error(errc::stopped, "the runtime has stopped");
  if (work.result != actors::outcome::success) return error(code_for(work.result), explain(work));
  if (work.is_send())
    return status{work.match.wanted.source, work.match.wanted.bits, work.data.size};
  return status{work.source, work.bits, work.size};
}

} // namespace detail

operation::~operation() {
  if (state_ == nullptr) return;
  if (!state_->work.settled()) {
    cancel();
    state_->owner->core->wait([&] { return state_->work.settled(); });
  }
  detail::operation_state::destroy(state_);
}

bool operation::done() {
  if (state_ == nullptr || state_->work.settled()) return true;
  actors::core& core = *state_->owner->core;
  core.poll();
  return state_->work.settled() || core.halted();
}

result<status> operation::wait_until(clock::time_point deadline) {
  if (state_ == nullptr) return error(errc::invalid_argument, "the operation is empty");
  if (state_->refusal) return *state_->refusal;
  actors::core& core = *state_->owner->core;
  const actors::operation& work = state_->work;
  if (!core.wait([&] { return work.settled(); }, deadline) && !core.halted()) {
    return error(errc::timed_out, "the operation is not done yet");
  }
  return detail::result_of(work);
}

void operation::cancel() {
  if (state_ != nullptr) state_->owner->core->cancel_if_pending(state_->work);
}

} // namespace herald
