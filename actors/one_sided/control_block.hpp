#pragma once

// What lies in shared memory beside each rank's part of a region. The part's data server writes it,
// and so does every origin that has mapped it. It starts as zeros, and reads as zeros once freed.

#include <atomic>
#include <cstdint>
#include <thread>

#include "actors/one_sided/access.hpp"
#include "memory/processor.hpp"

namespace herald::actors {

/// Makes updates atomic. Every path takes it, whatever the type and the operator, and for at most
/// `update_step_bytes` of data.
class update_lock {
public:
  /// For the data server, which must not wait.
  bool try_lock() {
    for (int tries = 0; tries < patient_tries; ++tries, memory::relax()) {
      if (held_.load(std::memory_order_relaxed) || held_.exchange(true, std::memory_order_acquire))
        continue;
      if (wanted_.load(std::memory_order_relaxed)) wanted_.store(false, std::memory_order_relaxed);
      return true;
    }
    wanted_.store(true, std::memory_order_relaxed);
    return false;
  }

  void lock() {
    if (wanted_.load(std::memory_order_relaxed) || held_.exchange(true, std::memory_order_acquire))
        [[unlikely]]
      wait_for_it();
  }

  void unlock() { held_.store(false, std::memory_order_release); }

private:
  static constexpr int patient_tries = 128;

  /// Whoever finds it wanted stands back once. Otherwise a busy updater would keep it for good.
  [[gnu::noinline]] void wait_for_it() {
    if (wanted_.load(std::memory_order_relaxed)) std::this_thread::yield();
    while (!try_lock()) std::this_thread::yield();
  }

  std::atomic<bool> held_;
  std::atomic<bool> wanted_; ///< Only a hint.
};

/// A lock that programs take: one holder, or any number who share it.
///
/// While nobody waits, an origin that has mapped it takes it and gives it back alone. Waiters queue
/// at the data server, which marks the word. From then on all must go through the server, and so
/// the lock passes in the order in which it was asked for.
class fair_lock {
public:
  bool try_take(lock_mode mode) {
    return add_if(share(mode), [&](word bits) { return bits < queued && admits(bits, mode); });
  }

  bool try_overtake() {
    return add_if(share(lock_mode::shared),
                  [](word bits) { return admits(bits, lock_mode::shared); });
  }

  bool try_give_back(lock_mode mode) {
    return add_if(-share(mode), [&](word bits) { return bits < queued && is_held(bits, mode); });
  }

  // The data server's.

  /// Takes it for the first in the queue, if it is free enough.
  bool take_for_queue(lock_mode mode, bool others_wait) {
    bits_ |= queued; // First, so that whoever holds it now will come to the server.
    return add_if(share(mode) - (others_wait ? 0 : queued),
                  [&](word bits) { return admits(bits, mode); });
  }

  /// Returns false if it is not held in this way.
  bool give_back(lock_mode mode) {
    return add_if(-share(mode), [&](word bits) { return is_held(bits, mode); });
  }

private:
  using word = std::uint64_t;

  static constexpr word queued = word{1} << 63;
  static constexpr word owned = word{1} << 62;
  static constexpr word sharers = owned - 1;

  static word share(lock_mode mode) { return mode == lock_mode::shared ? 1 : owned; }
  static bool admits(word bits, lock_mode mode) {
    return (bits & (mode == lock_mode::shared ? owned : owned | sharers)) == 0;
  }
  static bool is_held(word bits, lock_mode mode) {
    return (bits & (mode == lock_mode::shared ? sharers : owned)) != 0;
  }

  template <class Test>
  bool add_if(word amount, Test allows) {
    for (word seen = bits_.load(std::memory_order_relaxed); allows(seen);) {
      if (bits_.compare_exchange_weak(seen, seen + amount)) return true;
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
  alignas(memory::writer_distance_bytes) update_lock updates;
};

} // namespace herald::actors
