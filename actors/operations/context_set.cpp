#include "actors/operations/context_set.hpp"

#include <algorithm>
#include <vector>

#include "actors/operations/envelope.hpp"

namespace herald::actors {

/// This undoes `core::new_service_context`. It tells random contexts apart as well.
context_set::origin context_set::origin_of(std::uint64_t context) const {
  const std::uint64_t number = context / context_stride;
  return {number % job_size_, number / job_size_};
}

bool context_set::contains(std::uint64_t context) const {
  const origin wanted = origin_of(context);
  const auto next = runs_.upper_bound(wanted);
  if (next == runs_.begin()) return false;
  const auto& [first, found] = *std::prev(next);
  return first.first == wanted.first && wanted.second <= found.last;
}

void context_set::add(std::uint64_t context) {
  if (contains(context)) return;
  const auto [rank, count] = origin_of(context);
  run joined{count, ++additions_};
  if (const auto later = runs_.extract({rank, count + 1})) joined.last = later.mapped().last;
  const auto next = runs_.upper_bound({rank, count});
  const auto earlier = next != runs_.begin() ? std::prev(next) : runs_.end();
  if (earlier != runs_.end() && earlier->first.first == rank && earlier->second.last + 1 == count) {
    earlier->second = joined;
  } else {
    runs_.emplace(origin{rank, count}, joined);
  }
  if (runs_.size() <= max_entries) return;

  std::vector<std::uint64_t> ages;
  ages.reserve(runs_.size());
  for (const auto& [first, each] : runs_) ages.push_back(each.added_at);
  const auto middle = ages.begin() + max_entries / 2;
  std::ranges::nth_element(ages, middle);
  std::erase_if(runs_, [&](const auto& each) { return each.second.added_at < *middle; });
}

} // namespace herald::actors
