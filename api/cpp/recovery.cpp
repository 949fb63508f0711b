// Going on after a failure: revoking, agreeing and shrinking.

#include "actors/protocols/recovery/agreement.hpp"
#include "api/cpp/operation_state.hpp"
#include "api/start.hpp"

namespace herald {
namespace {

struct deliberation final : detail::attachment {
  enum class aim : bool { agree, shrink };

  deliberation(aim wanted, const detail::communicator_state& state, std::uint64_t flags)
      : what(wanted),
        call(state.core_comm, flags,
             what == aim::shrink ? state.core().new_context_for(state.core_comm.members) : 0) {}

  std::optional<error> conclude(detail::operation_state& finished) override {
    if (!finished.work.done) return std::nullopt;
    if (call.excludes_self()) return error(errc::peer_failed, exclusion);
    if (what == aim::agree) {
      const std::set<int>& failed = call.value.failed;
      finished.buffer = detail::keep(
          consensus{call.value.flags, {failed.begin(), failed.end()}, !call.surprise()});
      return std::nullopt;
    }
    const actors::group left = call.survivors(0, call.comm.members.size());
    const actors::communicator core_comm{left, call.place_among_survivors(0), call.value.context};
    finished.buffer = detail::keep(
        detail::access::make<communicator>(std::make_shared<detail::communicator_state>(
            finished.owner->runtime, finished.core().establish(core_comm, ""))));
    return std::nullopt;
  }

  const aim what;
  actors::agreement call;
};

detail::operation_state* deliberate(const std::shared_ptr<detail::communicator_state>& state,
                                    deliberation::aim what, std::uint64_t flags) {
  if (const std::optional<error> refusal = obstacle_to_collectives(*state))
    return detail::refused_state(state, *refusal);
  auto work = std::make_unique<deliberation>(what, *state, flags);
  auto* started = new detail::operation_state(state);
  state->core().start(work->call, started->work);
  started->extra = std::move(work);
  return started;
}

} // namespace

result<> communicator::revoke() const {
  if (!state_->usable() || state_->core().halted()) return stopped_error(*state_);
  if (state_->service) return detail::invalid("an endpoint cannot be revoked");
  state_->core().revoke(state_->core_comm);
  return {};
}

/// A program may do nothing but ask, and the news must still come.
bool communicator::is_revoked() const {
  if (!state_->usable()) return false;
  state_->core().poll();
  if (!state_->core().is_revoked(state_->core_comm)) return false;
  state_->core().note_error(actors::outcome::revoked, nullptr);
  return true;
}

std::vector<int> communicator::failed() const {
  if (!state_->usable() || state_->service) return {};
  state_->core().poll();
  const actors::communicator& core_comm = state_->core_comm;
  std::vector<int> ranks;
  for (const actors::peer_id each :
       core_comm.failures->read(core_comm, state_->core().failed()).failed) {
    if (const std::optional<int> rank = core_comm.members.rank_of(each)) ranks.push_back(*rank);
  }
  if (!ranks.empty()) state_->core().note_failures_reported();
  return ranks;
}

std::size_t communicator::acknowledge_failed(std::size_t count) const {
  if (!state_->usable() || state_->service) return 0;
  const std::size_t acknowledged =
      state_->core_comm.failures->acknowledge(state_->core_comm, state_->core().failed(), count);
  if (acknowledged != 0) state_->core().note_failures_reported();
  return acknowledged;
}

operation<consensus> communicator::async_agree(std::uint64_t flags) const {
  return wrap<consensus>(deliberate(state_, deliberation::aim::agree, flags));
}

operation<communicator> communicator::async_shrink() const {
  return wrap<communicator>(deliberate(state_, deliberation::aim::shrink, 0));
}

result<consensus> detail::take_as(operation_state* work, std::type_identity<consensus>) {
  return take_kept<consensus>(work);
}

} // namespace herald
