#include "actors/client/region/part_table.hpp"

namespace herald::actors {

void part_table::summary::add(const summary& other) {
  context |= other.context;
  least_bytes = std::min(least_bytes, other.least_bytes);
  most_bytes = std::max(most_bytes, other.most_bytes);
  least_locks = std::min(least_locks, other.least_locks);
  most_locks = std::max(most_locks, other.most_locks);
  least_unit = std::min(least_unit, other.least_unit);
  most_unit = most_unit.first != other.most_unit.first ? std::max(most_unit, other.most_unit)
                                                       : std::min(most_unit, other.most_unit);
  first_with_bytes = std::min(first_with_bytes, other.first_with_bytes);
  first_without_memory = std::min(first_without_memory, other.first_without_memory);
}

part_table::part_table(const collective::subgroup& known)
    : first_rank_(known.name_of(0)),
      own_place_(static_cast<std::size_t>(known.rank)),
      parts_(static_cast<std::size_t>(known.size) + 1) {
  ranks_.reserve(static_cast<std::size_t>(known.size));
  for (int member = 0; member < known.size; ++member) {
    if (ranks_.emplace_back(known.name_of(member)) == first_rank_ + member) ++consecutive_;
  }
}

void part_table::add_summing(schedule& plan, std::uint64_t context, bool has_memory) {
  static const memory::layout element = memory::layout::plain(sizeof(summary));
  const auto add = [](const void* left, void* right, std::size_t /*one*/, const void* /*none*/) {
    static_cast<summary*>(right)->add(*static_cast<const summary*>(left));
  };
  const std::int64_t rank = plan.comm().rank;
  const part_info& mine = own();
  summary_ = {.context = rank == 0 ? context : 0,
              .least_bytes = mine.bytes,
              .most_bytes = mine.bytes,
              .least_locks = mine.locks,
              .most_locks = mine.locks,
              .least_unit = {mine.unit, rank},
              .most_unit = {mine.unit, rank},
              .first_with_bytes = mine.bytes != 0 ? rank : summary::nobody,
              .first_without_memory = has_memory ? summary::nobody : rank};
  plan.reduce_with({.apply = add, .element = &element});
  collective::allreduce(plan, std::nullopt, memory::buffer::of(&summary_, sizeof summary_));
}

void part_table::add_gathering(const collective::subgroup& known) {
  known.plan.wait();
  collective::allgather_in(
      known, {memory::buffer::of(parts_.data(), sizeof(part_info)), sizeof(part_info)});
}

void part_table::complete() {
  part_info& others = parts_.back();
  others.bytes = summary_.most_bytes;
  others.unit = summary_.most_unit.first;
  others.locks = summary_.most_locks;
  others.is_dynamic = own().is_dynamic;
}

std::size_t part_table::search(int rank) const {
  const auto found = std::ranges::lower_bound(ranks_, rank);
  return found != ranks_.end() && *found == rank ? static_cast<std::size_t>(found - ranks_.begin())
                                                 : ranks_.size();
}

const part_description* part_table::find_exact(int rank) {
  if (knows(rank) || (units_agree() && summary_.least_bytes == summary_.most_bytes &&
                      summary_.least_locks == summary_.most_locks))
    return &(*this)[rank];
  const std::scoped_lock lock(mutex_);
  const auto found = asked_.find(rank);
  return found != asked_.end() ? &found->second : nullptr;
}

const part_description& part_table::keep_exact(int rank, const part_description& found) {
  const std::scoped_lock lock(mutex_);
  return asked_.try_emplace(rank, found).first->second;
}

} // namespace herald::actors
