#include "memory/registration/registration_cache.hpp"

#include <algorithm>

#include "memory/cpu/processor.hpp"

namespace herald::memory {

bool registration_cache::overlaps_range(std::span<std::byte> bytes) const {
  const auto next = ranges_.upper_bound(bytes.data());
  return range_at(bytes.data()) != nullptr ||
         (next != ranges_.end() && next->first <= &bytes.back());
}

bool registration_cache::overlaps_stable(std::span<std::byte> bytes) const {
  const std::scoped_lock lock(mutex_);
  return !bytes.empty() && overlaps_range(bytes);
}

registration_cache::stable_range registration_cache::declare_stable(std::span<std::byte> bytes) {
  if (bytes.empty()) return nullptr;
  {
    const std::scoped_lock lock(mutex_);
    if (overlaps_range(bytes)) return nullptr;
    ranges_.emplace(bytes.data(), range{bytes, next_serial_++});
  }
  return {bytes.data(), [this, bytes](const void* /*first*/) { forget(bytes); }};
}

void registration_cache::forget(std::span<std::byte> bytes) {
  entry_list leaving;
  const std::scoped_lock lock(mutex_);
  ranges_.erase(bytes.data());
  const auto end = by_name_.lower_bound({bytes.data() + bytes.size(), 0, 0});
  for (auto next = by_name_.lower_bound({bytes.data(), 0, 0}); next != end;)
    evict(next++->second, leaving);
}

const registration_cache::range* registration_cache::range_at(const std::byte* address) const {
  const auto next = ranges_.upper_bound(address);
  if (next == ranges_.begin()) return nullptr;
  const range& before = std::prev(next)->second;
  return std::less_equal<>()(address, &before.bytes.back()) ? &before : nullptr;
}

/// Empty if they are not to be kept.
std::span<std::byte> registration_cache::blocks_around(std::span<const std::byte> wanted) const {
  const range* home = range_at(wanted.data());
  if (home == nullptr) return {};
  const std::span<std::byte> all = home->bytes;
  const auto start = static_cast<std::size_t>(wanted.data() - all.data());
  if (wanted.size() > all.size() - start) return {};
  const std::size_t first = start / block_bytes * block_bytes;
  const std::size_t end = std::min(round_up(start + wanted.size(), block_bytes), all.size());
  return end - first <= limit_bytes_ ? all.subspan(first, end - first) : std::span<std::byte>();
}

bool registration_cache::can_keep(std::span<const std::byte> wanted) const {
  const std::scoped_lock lock(mutex_);
  return !blocks_around(wanted).empty();
}

registration_cache::block registration_cache::find(
    std::span<const std::byte> wanted, unsigned purpose,
    const std::function<registration(std::span<std::byte>)>& make) {
  entry_list leaving;
  std::unique_lock lock(mutex_);
  const std::span<std::byte> bytes = blocks_around(wanted);
  if (bytes.empty()) return {};
  const std::uint64_t serial = range_at(bytes.data())->serial;
  const key name{bytes.data(), bytes.size(), purpose};
  if (const auto found = by_name_.find(name); found != by_name_.end()) {
    by_age_.splice(by_age_.end(), by_age_, found->second);
    return found->second->kept;
  }

  lock.unlock();
  block fresh{bytes, make(bytes)};
  lock.lock();
  // The range may have been released meanwhile, and another declared.
  const range* const home = range_at(bytes.data());
  if (!fresh.made || home == nullptr || home->serial != serial || by_name_.contains(name))
    return fresh;
  by_name_.emplace(name, by_age_.insert(by_age_.end(), {name, {bytes, fresh.made, true}}));
  kept_bytes_ += bytes.size();
  trim(limit_bytes_, leaving);
  return fresh;
}

void registration_cache::set_limit(std::size_t bytes) {
  entry_list leaving;
  const std::scoped_lock lock(mutex_);
  trim(limit_bytes_ = bytes, leaving);
}

bool registration_cache::clear() {
  entry_list leaving;
  const std::scoped_lock lock(mutex_);
  trim(0, leaving);
  return !leaving.empty();
}

std::size_t registration_cache::kept_bytes() const {
  const std::scoped_lock lock(mutex_);
  return kept_bytes_;
}

void registration_cache::trim(std::size_t bytes, entry_list& leaving) {
  while (kept_bytes_ > bytes || by_age_.size() > max_blocks) evict(by_age_.begin(), leaving);
}

void registration_cache::evict(entry_list::iterator which, entry_list& leaving) {
  kept_bytes_ -= which->kept.bytes.size();
  by_name_.erase(which->name);
  leaving.splice(leaving.end(), by_age_, which);
}

} // namespace herald::memory
