// The collectives of the C++ interface.

#include "actors/collective/algorithms.hpp"
#include "api/cpp/operation_state.hpp"
#include "api/start.hpp"

namespace herald {
namespace {

namespace algorithm = actors::collective;
using detail::operation_state;

struct collective final : detail::attachment {
  std::optional<error> conclude(operation_state& finished) override {
    if (!finished.work.done || plan.result() == actors::outcome::success) return std::nullopt;
    return detail::error_for(plan.result(), explain(plan));
  }

  std::optional<memory::layout> element;
  actors::schedule plan;
};

/// `build` begins the plan and adds its steps.
template <class Build>
operation<void> start(const std::shared_ptr<detail::communicator_state>& state,
                      std::optional<error> refusal, Build build) {
  if (state->service) refusal.emplace(errc::invalid_argument, "an endpoint has no collectives");
  if (!state->usable()) refusal = stopped_error(*state);
  if (refusal) return detail::refused<void>(state, *refusal);
  auto* started = new operation_state(state);
  operation<void> handle = detail::own<void>(started);
  auto work = std::make_unique<collective>();
  build(*work);
  state->core().start(work->plan, started->work);
  started->extra = std::move(work);
  return handle;
}

} // namespace

operation<void> communicator::async_barrier() const {
  return start(state_, {}, [&](collective& work) {
    work.plan.begin(state_->team);
    algorithm::barrier(work.plan);
  });
}

operation<void> communicator::start_broadcast(std::span<std::byte> data, int root) const {
  return start(state_, check_rank(*state_, "root", root), [&](collective& work) {
    work.plan.begin(state_->team);
    algorithm::broadcast(work.plan, {data.data(), data.size()}, root);
  });
}

operation<void> communicator::start_allreduce(std::span<std::byte> data, std::size_t element_bytes,
                                              detail::kernel combine) const {
  std::optional<error> refusal;
  if (combine == nullptr) refusal.emplace(errc::invalid_argument, "`how` is no reduction");
  return start(state_, std::move(refusal), [&](collective& work) {
    const memory::layout& element = work.element.emplace(
        memory::layout::record({{0, element_bytes}}, static_cast<std::ptrdiff_t>(element_bytes)));
    work.plan.begin(state_->team, {.apply = combine, .element = &element});
    algorithm::allreduce(work.plan, std::nullopt, {data.data(), data.size()});
  });
}

} // namespace herald
