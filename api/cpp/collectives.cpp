// The collectives of the C++ interface.

#include <fmt/core.h>

#include "actors/protocols/collective/algorithms.hpp"
#include "api/cpp/operation_state.hpp"
#include "api/cpp/reduction_names.hpp"
#include "api/start.hpp"

namespace herald {
namespace {

namespace algorithm = actors::collective;
using detail::operation_state;

struct collective final : detail::attachment {
  std::optional<error> conclude(operation_state& finished) override {
    return error_of_plan(finished, plan);
  }

  std::optional<memory::layout> element;
  actors::schedule plan;
};

using state_ref = std::shared_ptr<detail::communicator_state>;

/// `build` adds the steps to the collective's plan.
template <class Build>
operation<void> start_collective(const state_ref& state, std::optional<error> refusal,
                                 Build build) {
  if (std::optional<error> obstacle = obstacle_to_collectives(*state))
    refusal = std::move(obstacle);
  if (refusal) return detail::refused<void>(state, *refusal);
  auto* started = new operation_state(state);
  operation<void> handle = detail::own<void>(started);
  auto work = std::make_unique<collective>();
  work->plan.begin(state->core_comm);
  build(*work);
  state->core().start(work->plan, started->work);
  started->extra = std::move(work);
  return handle;
}

/// `algorithm` works in place.
template <class Algorithm>
operation<void> start_reduction(const state_ref& state, std::optional<error> refusal,
                                std::size_t element_bytes, detail::kernel combine,
                                Algorithm algorithm) {
  if (combine == nullptr) refusal.emplace(errc::invalid_argument, "`how` is no reduction");
  return start_collective(state, std::move(refusal), [&](collective& work) {
    work.plan.reduce_with(
        detail::reduction_by(combine, work.element.emplace(memory::layout::plain(element_bytes))));
    algorithm(work.plan);
  });
}

memory::buffer buffer_over(std::span<const std::byte> bytes) {
  return memory::buffer::of(bytes.data(), bytes.size());
}

algorithm::parts parts_in(std::span<const std::byte> all, std::size_t part_bytes) {
  return {memory::buffer::of(all.data(), part_bytes), static_cast<std::ptrdiff_t>(part_bytes)};
}

std::optional<error> check_parts(const state_ref& state, const char* name,
                                 std::span<const std::byte> all, std::size_t part_bytes) {
  const auto ranks = static_cast<std::size_t>(state->core_comm.members.size());
  if (all.size() == part_bytes * ranks) return std::nullopt;
  return error(errc::invalid_argument,
               fmt::format("`{}` has {} bytes, which is not {} for each of {} ranks", name,
                           all.size(), part_bytes, ranks));
}

std::optional<error> check_rooted(const state_ref& state, int root, std::span<const std::byte> all,
                                  std::size_t part_bytes) {
  return root == state->core_comm.rank ? check_parts(state, "all", all, part_bytes)
                                       : check_rank(*state, "root", root);
}

} // namespace

std::optional<error> detail::obstacle_to_collectives(const communicator_state& state) {
  if (!state.usable()) return stopped_error(state);
  if (state.service) return invalid("an endpoint has no collectives");
  if (state.core_comm.is_inter())
    return invalid("an intercommunicator's collectives are MPI's alone");
  return std::nullopt;
}

std::optional<error> detail::error_of_plan(const operation_state& finished,
                                           const actors::schedule& plan) {
  if (!finished.work.done || plan.result() == actors::outcome::success) return std::nullopt;
  const auto [result, peer] = cause_of(plan, finished.core());
  finished.core().note_error(result, peer);
  return error_for(result, result == plan.result()
                               ? explain(plan, actors::collective_signature::wording::plain)
                               : explain(result, peer));
}

operation<void> communicator::async_barrier() const {
  return start_collective(state_, {}, [&](collective& work) { algorithm::barrier(work.plan); });
}

operation<void> communicator::start_broadcast(std::span<std::byte> data, int root) const {
  return start_collective(state_, check_rank(*state_, "root", root), [&](collective& work) {
    algorithm::broadcast(work.plan, buffer_over(data), root);
  });
}

operation<void> communicator::start_allreduce(std::span<std::byte> data, std::size_t element_bytes,
                                              detail::kernel combine) const {
  return start_reduction(state_, {}, element_bytes, combine, [&](actors::schedule& plan) {
    algorithm::allreduce(plan, std::nullopt, buffer_over(data));
  });
}

operation<void> communicator::start_reduce(std::span<std::byte> data, std::size_t element_bytes,
                                           detail::kernel combine, int root) const {
  return start_reduction(state_, check_rank(*state_, "root", root), element_bytes, combine,
                         [&](actors::schedule& plan) {
                           algorithm::reduce(plan, std::nullopt, buffer_over(data), root);
                         });
}

operation<void> communicator::start_scan(std::span<std::byte> data, std::size_t element_bytes,
                                         detail::kernel combine) const {
  return start_reduction(state_, {}, element_bytes, combine, [&](actors::schedule& plan) {
    algorithm::scan(plan, std::nullopt, buffer_over(data));
  });
}

operation<void> communicator::start_gather(std::span<const std::byte> mine,
                                           std::span<std::byte> all, int root) const {
  return start_collective(
      state_, check_rooted(state_, root, all, mine.size()), [&](collective& work) {
        algorithm::gather(work.plan, buffer_over(mine), parts_in(all, mine.size()), root);
      });
}

operation<void> communicator::start_scatter(std::span<const std::byte> all,
                                            std::span<std::byte> mine, int root) const {
  return start_collective(
      state_, check_rooted(state_, root, all, mine.size()), [&](collective& work) {
        algorithm::scatter(work.plan, parts_in(all, mine.size()), buffer_over(mine), root);
      });
}

operation<void> communicator::start_allgather(std::span<const std::byte> mine,
                                              std::span<std::byte> all) const {
  return start_collective(
      state_, check_parts(state_, "all", all, mine.size()), [&](collective& work) {
        algorithm::allgather(work.plan, buffer_over(mine), parts_in(all, mine.size()));
      });
}

operation<void> communicator::start_alltoall(std::span<const std::byte> outgoing,
                                             std::span<std::byte> incoming,
                                             std::size_t element_bytes) const {
  const std::size_t part =
      outgoing.size() / element_bytes / static_cast<std::size_t>(size()) * element_bytes;
  std::optional<error> refusal = check_parts(state_, "outgoing", outgoing, part);
  if (!refusal) refusal = check_parts(state_, "incoming", incoming, part);
  return start_collective(state_, std::move(refusal), [&](collective& work) {
    algorithm::alltoall(work.plan, parts_in(outgoing, part), parts_in(incoming, part));
  });
}

} // namespace herald
