// Sends, receives and probes.

#include "api/cpp/operation_state.hpp"
#include "api/cpp/selection_state.hpp"

namespace herald {
namespace {

using actors::action;
using detail::communicator_state;
using detail::operation_state;

/// Fills in an operation, or says what is wrong with its arguments.
using preparation = std::optional<error>;

preparation prepare(actors::operation& work, const communicator_state& state,
                    std::span<const std::byte> data, const destination& where) {
  if (preparation refusal = check_rank(state, "to", where.to)) return refusal;
  work.kind = where.synchronous ? action::send_synchronous : action::send;
  work.data = memory::buffer::of(data.data(), data.size());
  state.core_comm.aim(work, where.to, where.tag);
  return std::nullopt;
}

preparation prepare(actors::operation& work, const communicator_state& state,
                    std::span<const std::byte> into, action kind, const filter& which,
                    actors::subcontext way = actors::subcontext::messages) {
  static_assert(any_source == actors::any_source);
  if (which.from != any_source) {
    if (preparation refusal = check_rank(state, "from", which.from)) return refusal;
  }
  work.kind = kind;
  work.data = memory::buffer::of(into.data(), into.size());
  // A client has one peer, so its receives end when that has gone.
  const bool from_service = which.from == any_source && state.service && state.service->is_client();
  state.core_comm.expect(work, from_service ? 0 : which.from, which.tag, which.ignore, way);
  if (which.from == any_source && way == actors::subcontext::messages && !state.service)
    state.core_comm.guard(work);
  return std::nullopt;
}

template <class... Arguments>
result<status> perform(actors::operation& work, const communicator_state& state,
                       const Arguments&... arguments) {
  if (preparation refusal = prepare(work, state, arguments...)) return std::move(*refusal);
  if (!state.usable()) return stopped_error(state);
  const char* call = work.is_send() ? "send" : work.kind == action::receive ? "receive" : "probe";
  if (work.kind == action::try_probe) state.core().poll({"try_probe", work});
  if (state.service) [[unlikely]] {
    state.core().start(work);
    if (!state.usable()) state.core().cancel_if_pending(work); // Another thread has just closed it.
    state.core().wait_for(call, work);
  } else {
    state.core().perform(call, work);
  }
  state.runtime->tidy();
  return result_of(work, state);
}

template <class... Arguments>
operation_state* start(const std::shared_ptr<communicator_state>& state, detail::payload&& data,
                       const Arguments&... arguments) {
  auto* started = new operation_state(state);
  started->detaches = data.owner != nullptr;
  started->buffer = std::move(data.owner);
  started->start(prepare(started->work, *state, data.bytes, arguments...));
  return started;
}

constexpr std::span<std::byte> no_buffer;

/// Keeps a selection's layout for as long as its operation.
struct kept_selection final : detail::owned_bytes {
  explicit kept_selection(detail::selected state) : kept(std::move(state)) {}

  detail::selected kept;
};

template <class... Arguments>
operation_state* start_selected(const std::shared_ptr<communicator_state>& state,
                                const detail::selected& data, const Arguments&... arguments) {
  auto* started = new operation_state(state);
  started->buffer = std::make_unique<kept_selection>(data);
  const preparation refusal = prepare(started->work, *state, no_buffer, arguments...);
  started->work.data = data->data;
  started->start(refusal ? refusal : data->flaw);
  return started;
}

} // namespace

operation_state* detail::start_fitting_receive(const std::shared_ptr<communicator_state>& state,
                                               int from, std::uint64_t tag, std::uint64_t ignore,
                                               actors::subcontext way) {
  auto* started = new operation_state(state);
  started->work.fits_message = true;
  started->start(
      prepare(started->work, *state, no_buffer, action::receive, {from, tag, ignore}, way));
  return started;
}

int communicator::rank() const noexcept {
  return state_->core_comm.rank;
}
int communicator::size() const noexcept {
  if (state_->launcher_trouble) [[unlikely]]
    std::call_once(state_->has_warned, state_->runtime->log, *state_->launcher_trouble);
  return state_->core_comm.members.size();
}

[[gnu::flatten]] result<status> communicator::send_bytes(std::span<const std::byte> data,
                                                         const destination& where) const {
  actors::operation work;
  return perform(work, *state_, data, where);
}

[[gnu::flatten]] result<status> communicator::receive_bytes(std::span<std::byte> into,
                                                            const filter& which) const {
  actors::operation work;
  return perform(work, *state_, into, action::receive, which);
}

result<status> communicator::probe(const filter& which) const {
  actors::operation work;
  return perform(work, *state_, no_buffer, action::probe, which);
}

result<std::optional<status>> communicator::try_probe(const filter& which) const {
  actors::operation work;
  const result<status> found = perform(work, *state_, no_buffer, action::try_probe, which);
  if (found) return std::optional(*found);
  if (work.result == actors::outcome::nothing_waiting) return std::optional<status>();
  return found.error();
}

[[gnu::flatten]] operation_state* communicator::start_send(detail::payload&& data,
                                                           const destination& where) const {
  return start(state_, std::move(data), where);
}

[[gnu::flatten]] operation_state* communicator::start_receive(detail::payload&& into,
                                                              const filter& which) const {
  return start(state_, std::move(into), action::receive, which);
}

operation_state* communicator::start_send(const detail::selected& data,
                                          const destination& where) const {
  return start_selected(state_, data, where);
}

operation_state* communicator::start_receive(const detail::selected& into,
                                             const filter& which) const {
  return start_selected(state_, into, action::receive, which);
}

[[gnu::flatten]] operation<message> communicator::async_receive(const filter& which) const {
  return wrap<message>(start_fitting_receive(state_, which.from, which.tag, which.ignore,
                                             actors::subcontext::messages));
}

operation<> communicator::async_probe(const filter& which) const {
  return wrap<status>(start(state_, {}, action::probe, which));
}

} // namespace herald
