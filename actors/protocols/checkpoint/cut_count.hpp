#pragma once

#include <atomic>
#include <cstdint>

namespace herald::actors::checkpoint {

/// How many cuts this rank has made. Collectives in shared memory send no message that could be
/// seen to cross a cut, so their ranks compare these counts instead. Any thread may call it.
class cut_count {
public:
  std::uint8_t get() const { return count_.load(std::memory_order_relaxed); }

  /// Takes the count of another rank in the same collective. None gets two cuts ahead.
  void compare(std::uint8_t other) {
    if (other == static_cast<std::uint8_t>(get() + 1)) is_crossed_ = true;
  }

  /// Returns false if a collective has crossed this cut.
  bool add() {
    ++count_;
    return !is_crossed_.exchange(false);
  }

private:
  std::atomic<std::uint8_t> count_{0};
  std::atomic<bool> is_crossed_{false};
};

} // namespace herald::actors::checkpoint
