#pragma once

// What lies in shared memory beside each rank's part of a region. The part's RMA target writes it,
// and so does every origin that has mapped it. It starts as zeros, and reads as zeros once freed.

#include <atomic>
#include <cstdint>

#include "actors/protocols/rma/access.hpp"
#include "actors/protocols/rma/lock_free_ranges.hpp"
#include "actors/protocols/rma/write_watch.hpp"
#include "memory/cpu/processor.hpp"

namespace herald::actors {

/// Makes updates atomic, but for those in `lock_free_ranges`. It is held for at most
/// `update_step_bytes` of data. It names its holder by rank, so that it outlives one who dies.
class update_lock {
public:
  /// Fails if another is waiting, since a busy updater would otherwise keep it for good.
  bool try_at_once(int rank) {
    return !wanted_.load(std::memory_order_relaxed) && pass(nobody, rank);
  }

  /// Tries for a moment.
  bool try_lock(int rank) {
    for (int tries = 0; tries < patient_tries; ++tries, memory::relax()) {
      if (holder() != nobody || !pass(nobody, rank)) continue;
      if (wanted_.load(std::memory_order_relaxed)) wanted_.store(false, std::memory_order_relaxed);
      return true;
    }
    wanted_.store(true, std::memory_order_relaxed);
    return false;
  }

  /// Gives it to `to`, if `from` has it.
  bool pass(int from, int to) {
    int expected = from + 1;
    return held_.compare_exchange_strong(expected, to + 1, std::memory_order_acquire);
  }

  void unlock() { held_.store(0, std::memory_order_release); }
  int holder() const { return held_.load(std::memory_order_relaxed) - 1; }

  static constexpr int nobody = -1;

private:
  static constexpr int patient_tries = 128;

  std::atomic<int> held_;
  std::atomic<bool> wanted_; ///< Only a hint.
};

/// A lock that programs take: one holder, or any number who share it.
///
/// While nobody waits, an origin that has mapped it takes it and gives it back alone. Waiters queue
/// at the RMA target, which marks the word. From then on all must go through the server, and so
/// the lock passes in the order in which it was asked for.
///
/// A lock that a failed rank may hold is **in doubt**, and nobody waits for it. Sharers are only
/// counted, so any that is shared at a failure is in doubt, until it is next free.
class fair_lock {
public:
  bool try_take(lock_mode mode, int rank) {
    return add_if(share(mode, rank),
                  [&](word bits) { return bits < queued && admits(bits, mode); });
  }

  bool try_give_back(lock_mode mode) { return give_back_below(mode, queued); }

  // The RMA target's.

  /// Takes it for the first in the queue, if it is free enough.
  bool take_for_queue(lock_mode mode, int rank, bool others_wait) {
    bits_ |= queued; // First, so that whoever holds it now will come to the server.
    return add_if(share(mode, rank) - (others_wait ? 0 : queued),
                  [&](word bits) { return admits(bits, mode); });
  }

  void end_queue() { bits_ &= ~queued; }

  /// Returns false if it is not held in this way.
  bool give_back(lock_mode mode) { return give_back_below(mode, ~word{0}); }

  /// Returns false if this rank cannot be a holder.
  bool doubt_for(int rank) {
    const auto may_hold = [&](word bits) {
      return (bits & owned) != 0 ? (bits & holders) == static_cast<word>(rank)
                                 : (bits & holders) != 0;
    };
    return change_if(may_hold, [](word bits) { return bits | doubted; });
  }

  bool is_in_doubt() const { return (bits_ & doubted) != 0; }

private:
  using word = std::uint64_t;

  static constexpr word queued = word{1} << 63;
  static constexpr word owned = word{1} << 62;
  static constexpr word doubted = word{1} << 61;
  static constexpr word holders = doubted - 1; ///< The owner's rank, or how many share it.

  static word share(lock_mode mode, int rank) {
    return mode == lock_mode::shared ? 1 : owned | static_cast<word>(rank);
  }
  static bool admits(word bits, lock_mode mode) {
    return (bits & (mode == lock_mode::shared ? owned : owned | holders)) == 0;
  }
  static bool is_held(word bits, lock_mode mode) {
    const bool is_owned = (bits & owned) != 0;
    return mode == lock_mode::shared ? !is_owned && (bits & holders) != 0 : is_owned;
  }

  bool give_back_below(lock_mode mode, word limit) {
    return change_if([&](word bits) { return bits < limit && is_held(bits, mode); },
                     [&](word bits) {
                       const bool is_last = mode != lock_mode::shared || (bits & holders) == 1;
                       return is_last ? bits & queued : bits - 1;
                     });
  }

  template <class Test>
  bool add_if(word amount, Test allows) {
    return change_if(allows, [&](word bits) { return bits + amount; });
  }

  template <class Test, class Change>
  bool change_if(Test allows, Change changed) {
    for (word seen = bits_.load(std::memory_order_relaxed); allows(seen);) {
      if (bits_.compare_exchange_weak(seen, changed(seen))) return true;
    }
    return false;
  }

  std::atomic<word> bits_;
};

/// The part's fair locks follow it.
struct control_block {
  static std::size_t bytes_for(std::size_t locks) {
    return sizeof(control_block) + locks * sizeof(fair_lock);
  }

  fair_lock& lock(std::size_t index) { return reinterpret_cast<fair_lock*>(this + 1)[index]; }

  /// Written by the owner only. It orders nothing.
  alignas(memory::writer_distance_bytes) std::atomic<bool> is_open;
  write_watch watch;
  lock_free_ranges lock_free;
  alignas(memory::writer_distance_bytes) update_lock updates;
};

} // namespace herald::actors
