#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>

#include "actors/kernel/clock.hpp"

namespace herald::actors {

/// Yielding is the cheapest way to hand over between threads that are all waiting for each other.
/// But a thread that computes keeps the processor for its whole time slice, where a sleeper would
/// be woken at once. So after some slow yields, a runtime's threads do without for a while.
///
/// Ranks that share a processor take turns to compute. So yields are not slow while they take no
/// more than the others' share of what this rank has had.
class yield_guard {
public:
  /// A yield lets all of a processor's other waiters have a go, so with many it is slow anyway.
  explicit yield_guard(unsigned ranks_per_cpu = 1)
      : slow_yield_(std::max(ranks_per_cpu, 2U) * slow_yield_per_rank),
        share_factor_(2 * (ranks_per_cpu - 1)) {}

  bool allows(time_point now) const { return now >= barred_until_.load(std::memory_order_relaxed); }

  /// Threads may race here, and at worst lose a count.
  void note_yield(time_point start, time_point end) {
    const bool slow = exceeds_share(start, end) && end - start >= slow_yield_;
    const int score = score_.load(std::memory_order_relaxed) + (slow ? slow_score : -1);
    score_.store(std::clamp(score, 0, barring_score), std::memory_order_relaxed);
    if (!slow || score < barring_score) return;
    barred_until_.store(end + std::min(bar_factor * (end - start), max_bar),
                        std::memory_order_relaxed);
  }

private:
  bool exceeds_share(time_point start, time_point end) {
    constexpr auto relaxed = std::memory_order_relaxed;
    const time_point since = std::max(yielded_until_.load(relaxed), barred_until_.load(relaxed));
    const duration own = std::clamp(start - since, duration::zero(), max_share);
    const duration share = std::min(share_.load(relaxed) + own * share_factor_, max_share);
    yielded_until_.store(end, relaxed);
    share_.store(std::max(share - (end - start), duration::zero()), relaxed);
    return end - start > share;
  }

  static constexpr duration max_share = std::chrono::milliseconds(50);

  static constexpr duration slow_yield_per_rank = std::chrono::microseconds(250);

  /// It takes eight slow yields close together. A few are normal while a job's ranks start.
  static constexpr int slow_score = 32;
  static constexpr int barring_score = 8 * slow_score;

  /// Trying again then wastes little of the time.
  static constexpr int bar_factor = 50;
  static constexpr duration max_bar = std::chrono::milliseconds(200);

  const duration slow_yield_;
  const unsigned share_factor_; ///< Twice the fair one, since ranks are seldom spread evenly.
  std::atomic<duration> share_{};
  std::atomic<time_point> yielded_until_{};
  std::atomic<int> score_{0};
  std::atomic<time_point> barred_until_{};
};

/// Waking takes tens of microseconds, which a program that waits a millisecond at each step pays
/// each time. So a rank spins on, until that would be a negligible part of the wait. It stops doing
/// so once that has been in vain, and begins again after some waits that it would have served.
///
/// Threads may race here, and at worst lose a count.
class long_spin_guard {
public:
  long_spin_guard(duration spin, duration long_spin) : spin_(spin), long_spin_(long_spin) {}

  /// Zero while there is to be none.
  duration allowance() const {
    return owed_waits_.load(std::memory_order_relaxed) == 0 ? long_spin_ : duration::zero();
  }

  void note_vain_spin() { owed_waits_.store(waits_to_resume, std::memory_order_relaxed); }

  void note_wait(duration length) {
    const int owed = owed_waits_.load(std::memory_order_relaxed);
    if (length > long_spin_) return note_vain_spin();
    if (length > spin_ && owed != 0) owed_waits_.store(owed - 1, std::memory_order_relaxed);
  }

private:
  static constexpr int waits_to_resume = 2;

  const duration spin_;
  const duration long_spin_;
  std::atomic<int> owed_waits_{0};
};

/// Decides what a waiter does after each step that found no work.
///
/// With a core to itself it spins, since nothing else answers in under a microsecond. At first it
/// only looks, with no pause to delay a prompt answer. Soon it wakes the peers that owe it one.
/// From then on it yields between steps, in case the thread that it waits for shares its core after
/// all. If it may spin long, it then yields only now and then, until it finds that its core is
/// wanted. In the end it sleeps. On a crowded machine it never spins. It yields a few times, and
/// goes on doing so in place of a long spin while all threads on its core are waiters.
class backoff {
public:
  enum class advice { look, spin, wake_peers, ask_for_room, yield, sleep };

  backoff(const clock& time, duration spin, duration long_spin = {})
      : clock_(time), spin_(spin), long_spin_(long_spin) {}

  bool spins_long() const { return yielded_at_ != never; }

  /// To be called when a step has found work.
  void reset() {
    idle_steps_ = 0;
    has_woken_peers_ = false;
    since_ = yielded_at_ = never;
  }

  /// For a waiter that has spun and yielded already.
  void exhaust() {
    idle_steps_ = crowded_yields;
    has_woken_peers_ = true;
    since_ = time_point();
    forgo_long_spin();
  }

  void forgo_long_spin() { long_spin_ = {}; }

  /// A waiter whose answer may have to come from a runtime's thread yields early, since that thread
  /// has no core of its own and is likeliest to be given the waiter's.
  advice next(bool crowded, bool awaits_background = false) {
    ++idle_steps_;
    if (spin_ == duration::zero()) return advice::sleep;
    if (crowded && idle_steps_ <= crowded_yields) return advice::yield;
    if (crowded) return long_spin_ > spin_ ? yield_on(clock_.now()) : advice::sleep;
    const bool yields_early = awaits_background && idle_steps_ >= steps_for_a_callers_answer;
    if (!has_woken_peers_ && !yields_early && idle_steps_ % steps_per_reading != 0)
      return idle_steps_ < steps_per_reading ? advice::look : advice::spin;
    const time_point now = clock_.now();
    since_ = std::min(since_, now);
    if (now - since_ >= spin_) return long_spin_ > spin_ ? spin_on(now) : advice::sleep;
    if (has_woken_peers_) return advice::yield;
    has_woken_peers_ = now - since_ >= wake_after;
    if (has_woken_peers_) return advice::wake_peers;
    return yields_early ? advice::yield : advice::spin;
  }

private:
  advice spin_on(time_point now) {
    const bool has_just_yielded = spins_long() && yielded_at_ == looked_at_;
    if (spins_long() && now - looked_at_ >= (has_just_yielded ? handed_over : preempted))
      ++times_displaced_;
    looked_at_ = now;
    if (now - since_ >= long_spin_ || times_displaced_ == most_displacements) {
      yielded_at_ = now;
      forgo_long_spin();
      return advice::sleep;
    }
    if (spins_long() && now - yielded_at_ < wake_after) return advice::spin;
    return go_on(now);
  }

  /// A slow yield has gone to a thread that computes, which is better left alone. That says nothing
  /// about the next wait.
  advice yield_on(time_point now) {
    since_ = std::min(since_, now);
    const bool was_slow = spins_long() && now - yielded_at_ >= preempted;
    if (!was_slow && now - since_ < long_spin_) return go_on(now);
    yielded_at_ = was_slow ? never : now;
    forgo_long_spin();
    return advice::sleep;
  }

  /// A sleeper wakes the peers whose full rings hold it up, so one that stays awake must do so too.
  advice go_on(time_point now) {
    return std::exchange(yielded_at_, now) == never ? advice::ask_for_room : advice::yield;
  }

  /// A yield, or any other step, that takes so long has let another thread run. A few are normal.
  static constexpr duration handed_over = std::chrono::microseconds(10);
  static constexpr duration preempted = std::chrono::microseconds(250);
  static constexpr unsigned most_displacements = 4;

  /// A prompt answer comes before the clock is first read.
  static constexpr unsigned steps_per_reading = 64;

  /// A peer that is inside Herald has answered a request by then.
  static constexpr unsigned steps_for_a_callers_answer = steps_per_reading + 32;

  /// Waking a peer's background thread costs both sides about this much, so give the peer as long
  /// to come back by itself.
  static constexpr duration wake_after = std::chrono::microseconds(20);

  static constexpr unsigned crowded_yields = 32;

  const clock& clock_;
  duration spin_;
  duration long_spin_;
  unsigned times_displaced_ = 0;
  time_point looked_at_;
  time_point yielded_at_ = never; ///< In the long spin.
  unsigned idle_steps_ = 0;
  bool has_woken_peers_ = false;
  time_point since_ = never;
};

} // namespace herald::actors
