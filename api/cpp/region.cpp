// Making regions, fencing them, and releasing them.

#include "actors/protocols/collective/algorithms.hpp"
#include "api/cpp/region_state.hpp"
#include "api/start.hpp"

namespace herald::detail {
namespace {

constexpr std::size_t max_mutexes = 1 << 24;

/// A rank with bad arguments takes part all the same, with this for its unit, so that all refuse.
constexpr std::uint64_t no_unit = 0;

struct opening final : attachment {
  std::optional<error> conclude(operation_state& finished) override {
    actors::region& memory = made->memory;
    if (!finished.work.done || memory.introductions().result() != actors::outcome::success)
      return error_of_plan(finished, memory.introductions());
    if (const actors::access_fault fault = memory.open("a region"))
      return error_for(fault.result, explain(fault));
    const auto [least, with_least] = memory.parts().all().least_unit;
    const auto [most, with_most] = memory.parts().all().most_unit;
    if (least == no_unit)
      return invalid("rank {} asks for more than {} mutexes", with_least, max_mutexes);
    if (least != most) {
      return invalid("the elements of ranks {} and {} differ in size",
                     std::min(with_least, with_most), std::max(with_least, with_most));
    }
    made->group = std::make_shared<communicator_state>(made->group->runtime, memory.comm());
    finished.buffer = keep(std::make_shared<region_state>(std::move(made)));
    return std::nullopt;
  }

  std::shared_ptr<live_region> made;
};

struct fencing final : access_attachment {
  using access_attachment::access_attachment;

  std::optional<error> conclude(operation_state& finished) override {
    if (releases) home->memory.close_to_adapters(); // Operations that the caller keeps share it.
    std::optional<error> own = access_attachment::conclude(finished);
    return own ? own : error_of_plan(finished, barrier);
  }

  actors::schedule barrier;
  bool releases = false;
};

} // namespace

operation_state* start_region(const communicator& group, const part_request& own) {
  const std::shared_ptr<communicator_state>& parent = access::state(group);
  if (const std::optional<error> refusal = obstacle_to_collectives(*parent))
    return refused_state(parent, *refusal);
  using source = actors::part_options::source;
  const bool is_sound = own.mutexes <= max_mutexes;
  actors::part_options part{.from = own.allocates ? source::allocated : source::registered,
                            .data = static_cast<std::byte*>(own.data),
                            .alignment = own.alignment,
                            .locks = is_sound ? static_cast<std::uint32_t>(own.mutexes) : 0,
                            .unit = is_sound ? own.element_bytes : no_unit,
                            .find_arithmetic = find_arithmetic};
  if (__builtin_mul_overflow(own.count, own.element_bytes, &part.bytes)) part.bytes = SIZE_MAX;

  auto work = std::make_unique<opening>();
  work->made = std::make_shared<live_region>(parent, part);
  auto* started = new operation_state(parent);
  parent->core().start(work->made->memory.introductions(), started->work);
  started->extra = std::move(work);
  return started;
}

result<region_ref> take_region(operation_state* work) {
  return take_kept<region_ref>(work);
}

int own_rank(const region_ref& state) noexcept {
  return state->group->core_comm.rank;
}

std::size_t bytes_in_part(const region_ref& state, int rank) noexcept {
  const std::shared_ptr<live_region> live = state->live();
  return live && state->group->core_comm.members.contains(rank)
             ? live->memory.exact_part("size", rank).bytes
             : 0;
}

std::optional<std::span<std::byte>> map_part(const region_ref& state, int rank) {
  const std::shared_ptr<live_region> live = state->live();
  if (!live || !state->group->core_comm.members.contains(rank)) return std::nullopt;
  const std::optional<std::byte*> first = live->memory.address_of(rank);
  if (!first) return std::nullopt;
  return std::span(*first, live->memory.parts()[rank].bytes);
}

operation_state* start_fence(const region_ref& state, bool releases) {
  auto work = std::make_unique<fencing>(releases ? state->end() : state->live());
  if (const std::optional<error> refusal = obstacle_to_access(*state, work->home.get(), {}))
    return refused_state(state->group, *refusal);
  actors::region& memory = work->home->memory;
  work->releases = releases;
  work->barrier.begin(memory.comm(), actors::schedule::origin::window);
  actors::collective::barrier(work->barrier);
  auto* started = new operation_state(state->group);
  memory.flush_then(work->barrier, started->work, work->fault);
  started->extra = std::move(work);
  return started;
}

} // namespace herald::detail
