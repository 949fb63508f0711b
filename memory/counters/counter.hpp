#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "memory/cpu/processor.hpp"

namespace herald::memory {

/// False only in a build that measures what counting costs.
#if defined(HERALD_WITHOUT_COUNTING)
inline constexpr bool counting = false;
#else
inline constexpr bool counting = true;
#endif

using cell = std::atomic<std::uint64_t>;

enum class metric_kind : std::uint32_t {
  total,     ///< It only grows.
  level,     ///< It goes up and down.
  peak,      ///< The highest that something has been.
  age,       ///< Written as a moment on the monotonic clock, or 0, and read as the time since.
  text,      ///< Words, such as a state or a name.
  histogram, ///< A count for each bucket, and then the sum of all that was counted.

  /// A count for each exact size from 0 on, so that one addition counts a small thing. Readers show
  /// no tally. They add its count and its bytes to the first two metrics of its row, and its sizes
  /// to the runtime's histogram of the same name.
  tally,

  /// Words that only `herald why` understands. Readers keep it apart from the metrics.
  table,
};

/// What a counter page says about one of its numbers. A name ends with its unit, if it has one.
/// Those that end with `_seconds` are kept in nanoseconds.
struct metric {
  std::string_view name;
  std::string_view help;
  metric_kind kind = metric_kind::total;
  std::uint32_t cells = 1;

  /// A histogram's first upper bound, and the factor between bounds. Its last bucket has none.
  std::uint32_t first_bound = 0;
  std::uint32_t bound_factor = 0;
};

/// A number in a counter page, or the first of several. Unless a call says otherwise it has one
/// writer at a time, so updates need no locked instruction.
class counter {
public:
  counter() = default;
  explicit counter(cell& value) : value_(&value) {}

  counter operator[](std::size_t offset) const { return counter(value_[offset]); }
  cell& shared() const { return *value_; }

  std::uint64_t get() const { return value_->load(std::memory_order_relaxed); }
  void set(std::uint64_t value) const {
    if (counting) value_->store(value, std::memory_order_relaxed);
  }
  void add(std::uint64_t amount = 1) const {
    if (counting) add_unlocked(*value_, amount);
  }
  void subtract(std::uint64_t amount = 1) const { add(-amount); }

  /// Adds one, and returns the new value.
  std::uint64_t advance() const {
    const std::uint64_t next = counting ? get() + 1 : 0;
    set(next);
    return next;
  }

  // Any thread may call the following.

  void add_shared(std::uint64_t amount = 1) const {
    if (counting) value_->fetch_add(amount, std::memory_order_relaxed);
  }

  void raise_to(std::uint64_t value) const {
    for (std::uint64_t seen = get(); counting && seen < value;) {
      if (value_->compare_exchange_weak(seen, value, std::memory_order_relaxed)) return;
    }
  }

private:
  cell* value_ = nullptr;
};

} // namespace herald::memory
