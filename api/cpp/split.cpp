// Making a smaller group from a communicator.

#include "actors/protocols/collective/algorithms.hpp"
#include "api/cpp/operation_state.hpp"

namespace herald {
namespace {

struct splitting final : detail::attachment {
  struct wish {
    int color;
    int key;
    std::uint64_t context; ///< That of a group's first rank becomes the group's.
  };

  std::optional<error> conclude(detail::operation_state& finished) override {
    if (!finished.work.done || plan.result() != actors::outcome::success)
      return error_of_plan(finished, plan);
    const actors::communicator& parent = finished.owner->core_comm;
    const auto wish_of = [&](int rank) { return wishes[static_cast<std::size_t>(rank)]; };
    std::vector<int> ranks;
    for (int rank = 0; rank < parent.members.size(); ++rank) {
      if (wish_of(rank).color == wish_of(parent.rank).color) ranks.push_back(rank);
    }
    std::ranges::sort(ranks, {}, [&](int rank) { return std::pair(wish_of(rank).key, rank); });
    std::vector<actors::peer_id> members(ranks.size());
    std::ranges::transform(ranks, members.begin(),
                           [&](int rank) { return parent.members.peer(rank); });

    const actors::communicator core_comm{
        actors::group(std::move(members)),
        static_cast<int>(std::ranges::find(ranks, parent.rank) - ranks.begin()),
        wish_of(ranks.front()).context};
    finished.buffer = detail::keep(
        detail::access::make<communicator>(std::make_shared<detail::communicator_state>(
            finished.owner->runtime, finished.core().establish(core_comm, ""))));
    return std::nullopt;
  }

  std::vector<wish> wishes;
  actors::schedule plan;
};

} // namespace

operation<communicator> communicator::async_split(int color, int key) const {
  if (const std::optional<error> refusal = obstacle_to_collectives(*state_))
    return detail::refused<communicator>(state_, *refusal);
  auto work = std::make_unique<splitting>();
  work->wishes.assign(static_cast<std::size_t>(size()),
                      {color, key, state_->core().new_context_for(state_->core_comm.members)});
  work->plan.begin(state_->core_comm, actors::schedule::origin::communicator);
  constexpr std::size_t bytes = sizeof(splitting::wish);
  actors::collective::allgather(work->plan, std::nullopt,
                                {memory::buffer::of(work->wishes.data(), bytes), bytes});
  auto* started = new detail::operation_state(state_);
  state_->core().start(work->plan, started->work);
  started->extra = std::move(work);
  return detail::own<communicator>(started);
}

result<communicator> detail::take_as(operation_state* work, std::type_identity<communicator>) {
  return take_kept<communicator>(work);
}

} // namespace herald
