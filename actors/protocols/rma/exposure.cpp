#include "actors/protocols/rma/exposure.hpp"

#include <mutex>

namespace herald::actors {

bool exposure::holds(const area& where, std::size_t skip, std::size_t bytes) const {
  if (!is_dynamic) return where.lies_within(size);
  const std::optional<area::bounds> reach = where.reach();
  if (!reach) return false;
  const std::scoped_lock lock(lock_);
  if (is_attached(reach->low, reach->high)) return true;
  if (where.shape == nullptr) return false;

  bool all_attached = true; // A layout may pick from blocks that lie far apart.
  where.shape->for_each_piece(skip, bytes, [&](memory::layout::piece each) {
    const std::int64_t low = where.offset + each.offset;
    all_attached = all_attached && is_attached(low, low + static_cast<std::int64_t>(each.bytes));
  });
  return all_attached;
}

/// Blocks that touch count as one.
bool exposure::is_attached(std::int64_t low, std::int64_t high) const {
  auto block = attached_.upper_bound(low);
  if (block == attached_.begin()) return false;
  for (--block; block != attached_.end() && block->first <= low; low = block++->second) {
    if (high <= block->second) return true;
  }
  return false;
}

bool exposure::attach(std::int64_t address, std::size_t bytes) {
  const std::optional<area::bounds> block = area{address, bytes}.reach();
  const std::scoped_lock lock(lock_);
  if (bytes == 0) {
    empty_.insert(address);
    return true;
  }
  if (!block) return false;
  const auto next = attached_.lower_bound(block->high);
  if (next != attached_.begin() && std::prev(next)->second > address) return false;
  attached_.emplace(address, block->high);
  return true;
}

bool exposure::detach(std::int64_t address) {
  const std::scoped_lock lock(lock_);
  return !empty_.extract(address).empty() || attached_.erase(address) != 0;
}

} // namespace herald::actors
