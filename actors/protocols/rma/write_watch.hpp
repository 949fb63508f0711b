#pragma once

#include <atomic>
#include <cstdint>

namespace herald::actors {

/// Tells origins that write into a part directly when its owner sleeps until they do.
///
/// An origin stores its data and then reads the ticket, with no fence between, so a put stays a
/// plain store. The owner pays for both: it arms the watch, has the kernel fence all writers, and
/// only then looks at the data. The origin that takes the ticket must send the owner a wake-up.
///
/// It lies in shared memory, and starts as zeros.
class write_watch {
public:
  // For origins, after they have written.

  bool is_armed() const {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return ticket_.load(std::memory_order_acquire) != 0;
  }

  /// Returns true if the caller has to wake the owner.
  bool fire(std::int64_t low, std::int64_t high) {
    return low < high_ && low_ < high && ticket_.exchange(0) != 0;
  }

  /// For writes that nobody will tell of: an adapter's, or a program's through a pointer. The owner
  /// then has to look from time to time. Returns true if it has to be woken, to begin with that.
  bool add_silent_writer() {
    return !has_silent_writers() && !has_silent_writers_.exchange(true) && ticket_.exchange(0) != 0;
  }

  // For the owner's threads, one at a time.

  /// Returns the ticket that is in force, which is `fresh` unless another thread's still is.
  std::uint64_t arm(std::int64_t low, std::int64_t high, bool is_first, std::uint64_t fresh) {
    if (is_first || low < low_) low_ = low;
    if (is_first || high > high_) high_ = high;
    std::uint64_t current = 0;
    return ticket_.compare_exchange_strong(current, fresh) ? fresh : current;
  }

  void disarm() { ticket_ = 0; }

  // For any thread of the owner.

  bool has_fired(std::uint64_t ticket) const { return ticket_ != ticket; }
  bool has_silent_writers() const { return has_silent_writers_; }

private:
  std::atomic<std::uint64_t> ticket_;
  std::atomic<std::int64_t> low_; ///< With `high_`, the bounds of all that is waited for.
  std::atomic<std::int64_t> high_;
  std::atomic<bool> has_silent_writers_;
};

} // namespace herald::actors
