// A region's puts, gets, updates and flushes.

#include "api/cpp/region_state.hpp"
#include "api/cpp/selection_state.hpp"
#include "api/start.hpp"

namespace herald::detail {
namespace {

using actors::verb;

/// Checks an access's arguments in turn. After a refusal the later steps do nothing.
class access_builder {
public:
  access_builder(const region_ref& state, verb what, std::optional<int> rank)
      : state_(*state),
        live_(state->live()),
        refusal_(obstacle_to_access(state_, live_.get(), rank)),
        wish{.what = what, .rank = rank.value_or(actors::every_rank)} {}

  memory::buffer own_side(local_data& data) {
    if (!data.chosen) {
      detaches_ = data.block.owner != nullptr;
      buffer = std::move(data.block.owner);
      return memory::buffer::of(data.block.bytes.data(), data.block.bytes.size());
    }
    refuse(data.chosen->flaw);
    return data.chosen->data;
  }

  void aim(const remote_data& at, std::size_t bytes) {
    if (at.shape != nullptr) refuse(at.shape->flaw);
    if (refusal_) return;
    const actors::part_description& part = live_->memory.parts()[at.rank];
    actors::area where{0, bytes, at.shape != nullptr ? &at.shape->layout : nullptr};
    if (at.shape != nullptr && at.shape->layout.size() != bytes) {
      return refuse(
          invalid("the data has {} bytes, but the shape has {}", bytes, at.shape->layout.size()));
    }
    if (bytes % part.unit != 0) return refuse(invalid("the data is no whole number of elements"));
    if (__builtin_mul_overflow(at.index, part.unit, &where.offset) ||
        (bytes != 0 && !where.lies_within(part.bytes))) {
      return refuse(
          error(errc::out_of_bounds,
                fmt::format("an access at index {} reaches outside the {} elements {} rank {}",
                            at.index, part.bytes / part.unit,
                            live_->memory.parts().knows(at.rank) ? "of" : "or fewer of", at.rank)));
    }
    wish.where = where.simplified();
  }

  void update_by(update_kind kind) {
    how_ = find_arithmetic({kind.type, kind.op});
    if (!how_) return refuse(invalid("`op` is no reduction that applies to these elements"));
    wish.how = &*how_;
  }

  operation_state* start() {
    if (refusal_) return refused_state(state_.group, *refusal_);
    operation_state* started = start_access(std::make_unique<access_attachment>(std::move(live_)),
                                            wish, std::move(buffer));
    started->detaches = detaches_;
    return started;
  }

private:
  void refuse(const std::optional<error>& reason) {
    if (!refusal_) refusal_ = reason;
  }

  const region_state& state_;
  std::shared_ptr<live_region> live_;
  std::optional<error> refusal_;
  std::optional<actors::arithmetic> how_;
  bool detaches_ = false;

public:
  actors::access wish;
  std::unique_ptr<owned_bytes> buffer; ///< For the operation to keep.
};

/// One element's operand, and then its old value.
struct exchanged final : owned_bytes {
  std::array<std::byte, actors::arithmetic::max_element_bytes> operand;
  std::array<std::byte, actors::arithmetic::max_element_bytes> old;
};

} // namespace

std::optional<error> access_attachment::conclude(operation_state& finished) {
  if (!finished.work.done || !fault) return std::nullopt;
  finished.core().note_error(fault.result, fault.peer);
  return error_for(fault.result, explain(fault));
}

std::optional<error> obstacle_to_access(const region_state& state, const live_region* live,
                                        std::optional<int> rank) {
  const communicator_state& group = *state.group;
  if (!group.usable() || group.core().halted()) return stopped_error(group);
  if (live == nullptr) return error(errc::released, "the region has been released");
  return rank ? check_rank(group, "rank", *rank) : std::nullopt;
}

operation_state* start_access(std::unique_ptr<access_attachment> work, const actors::access& what,
                              std::unique_ptr<owned_bytes> buffer) {
  auto* started = new operation_state(work->home->group);
  started->work.kind = actors::action::receipt;
  started->buffer = std::move(buffer);
  if (const actors::access_fault at_once =
          work->home->memory.start(what, started->work, work->fault))
    work->fault = at_once;
  started->extra = std::move(work);
  return started;
}

operation_state* start_put(const region_ref& state, local_data&& data, const remote_data& to,
                           std::optional<std::uint64_t> notice) {
  access_builder put(state, verb::put, to.rank);
  put.wish.source = put.own_side(data);
  put.wish.notice = notice;
  put.aim(to, put.wish.source.size);
  return put.start();
}

operation_state* start_get(const region_ref& state, local_data&& into, const remote_data& from) {
  access_builder get(state, verb::get, from.rank);
  get.wish.result = get.own_side(into);
  get.aim(from, get.wish.result.size);
  return get.start();
}

operation_state* start_accumulation(const region_ref& state, local_data&& data,
                                    const remote_data& to, update_kind how, const void* scale) {
  access_builder update(state, verb::update, to.rank);
  update.wish.source = update.own_side(data);
  update.wish.scale = static_cast<const std::byte*>(scale);
  update.aim(to, update.wish.source.size);
  update.update_by(how);
  return update.start();
}

operation_state* start_exchange(const region_ref& state, const remote_data& at, update_kind how,
                                const void* operand, const void* expected) {
  access_builder update(state, verb::update, at.rank);
  const std::size_t bytes = how.type % update_kind::is_integer;
  auto values = std::make_unique<exchanged>();
  values->bytes = std::span(values->old).first(bytes);
  if (operand != nullptr) {
    std::memcpy(values->operand.data(), operand, bytes);
    update.wish.source = {values->operand.data(), bytes};
  }
  update.wish.result = {values->old.data(), bytes};
  update.wish.expected = static_cast<const std::byte*>(expected);
  update.buffer = std::move(values);
  update.aim(at, bytes);
  update.update_by(how);
  return update.start();
}

result<> take_fetched(operation_state* work, void* value) {
  if (const result<status> outcome = take_status(work); !outcome) return outcome.error();
  std::ranges::copy(work->buffer->bytes, static_cast<std::byte*>(value));
  return {};
}

operation_state* start_flush(const region_ref& state, std::optional<int> rank) {
  return access_builder(state, verb::flush, rank).start();
}

operation<> start_notice(const region_ref& state, const filter& which) {
  if (const std::optional<error> refusal = obstacle_to_access(*state, state->live().get(), {}))
    return refused<status>(state->group, *refusal);
  return access::make<communicator>(state->group).async_receive(std::span<std::byte>(), which);
}

} // namespace herald::detail
