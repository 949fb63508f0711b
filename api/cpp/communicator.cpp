#include <fmt/core.h>

#include "api/cpp/state.hpp"

namespace herald {
namespace {

using actors::action;
using detail::communicator_state;
using detail::operation_state;

/// Fills in an operation, or says what is wrong with its arguments.
using preparation = std::optional<error>;

error bad_rank(const communicator_state& state, const char* field, int rank) {
  return {errc::invalid_argument, fmt::format("`{}` is {}, but the ranks are 0 to {}", field, rank,
                                              state.team.members.size() - 1)};
}

preparation prepare(actors::operation& work, const communicator_state& state,
                    std::span<const std::byte> data, const destination& where) {
  if (!state.team.members.contains(where.to)) return bad_rank(state, "to", where.to);
  work.kind = where.synchronous ? action::send_synchronous : action::send;
  work.data = memory::buffer::of(data.data(), data.size());
  state.team.aim(work, where.to, where.tag);
  return std::nullopt;
}

preparation prepare(actors::operation& work, const communicator_state& state, action kind,
                    std::span<std::byte> into, const filter& which) {
  static_assert(any_source == actors::any_source);
  if (which.from != any_source && !state.team.members.contains(which.from)) {
    return bad_rank(state, "from", which.from);
  }
  work.kind = kind;
  work.data = {into.data(), into.size()};
  state.team.expect(work, which.from, which.tag, which.ignore);
  return std::nullopt;
}

template <class... Arguments>
result<status> perform(const communicator_state& state, const Arguments&... arguments) {
  actors::operation work;
  if (preparation refusal = prepare(work, state, arguments...)) return std::move(*refusal);
  state.core->perform(work);
  return detail::result_of(work);
}

template <class... Arguments>
operation_state* start(const std::shared_ptr<communicator_state>& state,
                       const Arguments&... arguments) {
  operation_state* started = operation_state::make(state);
  started->refusal = prepare(started->work, *state, arguments...);
  if (!started->refusal) state->core->start(started->work);
  return started;
}

constexpr std::span<std::byte> no_buffer;

} // namespace

int communicator::rank() const noexcept {
  return state_->team.rank;
}
int communicator::size() const noexcept {
  return state_->team.members.size();
}

result<status> communicator::send_bytes(std::span<const std::byte> data,
                                        const destination& where) const {
  return perform(*state_, data, where);
}

result<status> communicator::receive_bytes(std::span<std::byte> into, const filter& which) const {
  return perform(*state_, action::receive, into, which);
}

result<status> communicator::probe(const filter& which) const {
  return perform(*state_, action::probe, no_buffer, which);
}

result<std::optional<status>> communicator::try_probe(const filter& which) const {
  actors::operation work;
  if (preparation refusal = prepare(work, *state_, action::try_probe, no_buffer, which)) {
    return std::move(*refusal);
  }
  state_->core->poll();
  if (state_->core->perform(work) && work.result == actors::outcome::nothing_waiting) {
    return std::optional<status>();
  }
  const result<status> found = detail::result_of(work);
  if (!found) return found.error();
  return std::optional(*found);
}

operation communicator::async_send_bytes(std::span<const std::byte> data,
                                         const destination& where) const {
  return operation(start(state_, data, where));
}

operation communicator::async_receive_bytes(std::span<std::byte> into, const filter& which) const {
  return operation(start(state_, action::receive, into, which));
}

operation communicator::async_probe(const filter& which) const {
  return operation(start(state_, action::probe, no_buffer, which));
}

} // namespace herald
