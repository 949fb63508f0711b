#include "actors/collective/schedule.hpp"

namespace herald::actors {
namespace {

/// Fresh pages cost more than the copy into them, so scratch memory up to this size is kept.
constexpr std::size_t max_kept_bytes = 2 << 20;

} // namespace

void schedule::begin(const communicator& team, const reduction& op) {
  team_ = &team;
  serial_ = ++*team.collectives;
  op_ = op;
  steps_.clear();
  scratch_used_ = next_step_ = 0;
  result_ = outcome::success;
  failure_ = nullptr;
  state_.store(state::running, std::memory_order_relaxed);
}

memory::buffer schedule::scratch(const memory::buffer& model) {
  std::size_t bytes = model.size;
  std::ptrdiff_t lowest = 0;
  if (!model.contiguous() && model.size != 0) {
    // Whole extents, since a kernel may assign a record together with its padding.
    const memory::layout& shape = *model.shape;
    lowest = shape.lower_bound();
    bytes = model.size / shape.size() * static_cast<std::size_t>(shape.extent());
  }
  block& spare = scratch_.at(scratch_used_++);
  if (spare.bytes < bytes) spare = {std::make_unique_for_overwrite<std::byte[]>(bytes), bytes};
  return {spare.memory.get() - lowest, model.size, model.shape};
}

void schedule::trim() {
  for (block& each : scratch_) {
    if (each.bytes > max_kept_bytes) each = {};
  }
}

void schedule::apply(const step& combination) const {
  if (combination.to.size == 0) return;
  op_.apply(combination.from.base, combination.to.base, combination.to.size / op_.element->size(),
            op_.context);
}

void schedule::run_users_code() {
  apply(steps_[next_step_++]);
  state_.store(state::running, std::memory_order_relaxed);
}

} // namespace herald::actors
