#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <vector>

namespace herald::actors {

/// Which partitions are ready, and which of those have been taken. Any thread may mark them without
/// a lock, while one takes them. It needs two bits for each.
class ready_set {
public:
  struct run {
    std::size_t first;
    std::size_t count;
  };

  explicit ready_set(std::size_t size) : words_((size + word_bits - 1) / word_bits) {}

  /// No other thread may be using the set.
  void clear() {
    for (word& each : words_) {
      each.marked.store(0, std::memory_order_relaxed);
      each.taken = 0;
    }
    cursor_ = 0;
  }

  /// Returns how many of them were not marked before. Whoever takes them sees the caller's writes.
  std::size_t mark(run wanted) {
    std::size_t fresh = 0;
    for (std::size_t at = wanted.first, end = at + wanted.count; at < end;) {
      const std::size_t count = std::min(end - at, word_bits - at % word_bits);
      const std::uint64_t bits = mask(at, count);
      const std::uint64_t before =
          words_[at / word_bits].marked.fetch_or(bits, std::memory_order_release);
      fresh += static_cast<std::size_t>(std::popcount(bits & ~before));
      at += count;
    }
    return fresh;
  }

  /// Takes up to `limit` neighbours. One must be waiting. The search goes on from where the last
  /// one ended, so a program that works through its partitions in order is followed at no cost.
  run take(std::size_t limit) {
    while (waiting_in(cursor_) == 0) cursor_ = cursor_ + 1 < words_.size() ? cursor_ + 1 : 0;
    const std::size_t first =
        cursor_ * word_bits + static_cast<std::size_t>(std::countr_zero(waiting_in(cursor_)));
    std::size_t at = first;
    do {
      cursor_ = at / word_bits;
      const auto ready = std::countr_one(waiting_in(cursor_) >> at % word_bits);
      const std::size_t count = std::min(static_cast<std::size_t>(ready), first + limit - at);
      if (count == 0) break;
      words_[cursor_].taken |= mask(at, count);
      at += count;
    } while (at % word_bits == 0 && at / word_bits < words_.size());
    return {first, at - first};
  }

private:
  static constexpr std::size_t word_bits = 64;

  struct word {
    std::atomic<std::uint64_t> marked{0};
    std::uint64_t taken = 0;
  };

  static std::uint64_t mask(std::size_t first, std::size_t count) {
    return ~std::uint64_t{0} >> (word_bits - count) << first % word_bits;
  }

  std::uint64_t waiting_in(std::size_t index) const {
    return words_[index].marked.load(std::memory_order_acquire) & ~words_[index].taken;
  }

  std::vector<word> words_;
  std::size_t cursor_ = 0;
};

} // namespace herald::actors
