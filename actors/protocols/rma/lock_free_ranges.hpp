#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace herald::actors {

/// The ranges of a part in which origins update single integers with no lock.
///
/// An update of an array holds the part's lock and uses vector instructions, which are many times
/// as fast as atomic ones but would lose such an update. So within these ranges it too takes one
/// atomic instruction for each integer. A range is added under the lock, at its first single
/// update, and stays for good. So nobody ever has to wait for an update that took no lock.
///
/// It lies in shared memory, and starts as zeros.
class lock_free_ranges {
public:
  /// For the part's owner, before others can reach it.
  void divide(std::size_t part_bytes) {
    shift_ = std::max(least_shift, static_cast<unsigned>(std::bit_width(part_bytes / count)));
  }

  void add_all() {
    for (std::atomic<std::uint64_t>& each : bits_) each = ~std::uint64_t{0};
    has_any_ = true;
  }

  /// The caller holds the lock.
  void add(std::size_t offset) {
    has_any_.store(true, std::memory_order_relaxed);
    bits_[index_of(offset) / 64].fetch_or(bit_of(offset), std::memory_order_release);
  }

  bool is_empty() const { return !has_any_.load(std::memory_order_relaxed); }

  bool contains(std::size_t offset) const {
    return (bits_[index_of(offset) / 64].load(std::memory_order_acquire) & bit_of(offset)) != 0;
  }

  /// How many of the `bytes` from `offset` on are inside if the first is, or outside if that is.
  std::size_t run_from(std::size_t offset, std::size_t bytes) const {
    const std::size_t step = std::size_t{1} << shift_;
    const bool is_inside = contains(offset);
    std::size_t run = step - offset % step;
    while (run < bytes && contains(offset + run) == is_inside) run += step;
    return std::min(run, bytes);
  }

private:
  static constexpr std::size_t count = 4096;
  static constexpr unsigned least_shift = 8;

  /// The remainder matters only once the block has been freed, and reads as zeros.
  std::size_t index_of(std::size_t offset) const { return (offset >> shift_) % count; }
  std::uint64_t bit_of(std::size_t offset) const {
    return std::uint64_t{1} << index_of(offset) % 64;
  }

  unsigned shift_;
  std::atomic<bool> has_any_;
  std::array<std::atomic<std::uint64_t>, count / 64> bits_;
};

} // namespace herald::actors
