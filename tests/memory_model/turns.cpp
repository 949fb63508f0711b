// Turns, and callers that sleep while other threads complete their operations.

#include <array>

#include "actors/kernel/scheduling_state.hpp"
#include "actors/kernel/turn.hpp"
#include "actors/protocols/rma/write_watch.hpp"
#include "memory/cpu/thread_fence.hpp"
#include "tests/memory_model/claims.hpp"

namespace herald::test {
namespace {

/// Uses its turn as `actors::actor` does. Its queue is only a count, which orders nothing.
class small_actor {
public:
  /// With `is_kept`, thread 0 keeps the turn from the start.
  explicit small_actor(bool is_kept) {
    if (!is_kept) return;
    turn_.try_take();
    while (!turn_.try_keep()) {
    }
  }

  template <class Work>
  bool lend(Work work) {
    if (turn_.try_enter()) {
      touch_state();
      work();
      if (!turn_.try_leave()) stop_keeping();
      return true;
    }
    if (turn_.has_seat()) stop_keeping();
    if (!turn_.try_take()) return false;
    touch_state();
    work();
    if (!turn_.try_keep() && !turn_.try_release()) {
      turn_.clear_pending();
      drain();
    }
    return true;
  }

  void send() {
    if (lend([] {})) return;
    mailed_.fetch_add(1, std::memory_order_relaxed);
    turn_.mark_pending();
    run();
  }

  void recall() { turn_.recall(); }
  bool has_mail() const { return handled_ != mailed_; }

private:
  /// Other threads get a chance in the middle, so that two holders would meet.
  void touch_state() {
    model::note_write(&handled_);
    model::offer_switch();
    model::note_write(&handled_);
  }

  void stop_keeping() {
    turn_.give_up();
    run();
  }

  void run() {
    if (turn_.try_take_pending()) drain();
  }

  void drain() {
    for (;; turn_.clear_pending()) {
      touch_state();
      handled_ = mailed_.load(std::memory_order_relaxed);
      if (turn_.try_release()) return;
    }
  }

  actors::turn turn_;
  std::atomic<unsigned> mailed_;
  unsigned handled_ = 0;
};

struct senders : model::scenario {
  explicit senders(bool is_kept) : target(is_kept) {}

  void run(unsigned /*thread*/) override {
    target.send();
    target.send();
  }

  void check_end() override { model::require(!target.has_mail(), "mail is stranded"); }

  small_actor target;
};

/// Thread 0 completes an operation under the turn, while thread 1 goes to sleep on it.
struct completer_and_sleeper : model::scenario {
  explicit completer_and_sleeper(bool is_kept) : owner(is_kept), recalls(is_kept) {}

  void run(unsigned thread) override {
    if (thread == 0) {
      while (!owner.lend([&] { is_done.store(true, std::memory_order_release); })) model::yield();
      wakes = state.has_loose_ends();
    } else if (thread == 1) {
      state.add_sleeper();
      if (recalls) owner.recall();
      sleeps = !is_done.load(std::memory_order_acquire);
    }
  }

  void check_end() override { model::require(wakes || !sleeps, "a wake-up is lost"); }

  small_actor owner;
  bool recalls; ///< Callers do not where turns are never kept.
  actors::scheduling_state state;
  std::atomic<bool> is_done;
  bool wakes = false;
  bool sleeps = false;
};

/// All three are polling. Thread 0 goes to sleep, and the others leave.
struct last_poller : model::scenario {
  last_poller() { state.spinners = model::thread_count; }

  void run(unsigned thread) override {
    if (thread == 0) state.add_sleeper();
    --state.spinners;
    if (state.doorbells_wanted()) is_armed = true;
  }

  void check_end() override { model::require(is_armed, "nobody polls, and no doorbell is armed"); }

  actors::scheduling_state state;
  bool is_armed = false;
};

/// Thread 0 sleeps until a word of its window changes, which thread 1 writes with no fence.
struct put_and_sleeper : model::scenario {
  void run(unsigned thread) override {
    if (thread == 0) {
      watch.arm(0, 8, true, 1);
      memory::fence_all_threads();
      sleeps = data.load(std::memory_order_acquire) == 0;
    } else if (thread == 1) {
      data.store(1, std::memory_order_relaxed);
      wakes = watch.is_armed() && watch.fire(0, 8);
    }
  }

  void check_end() override { model::require(wakes || !sleeps, "a wake-up is lost"); }

  actors::write_watch watch;
  std::atomic<int> data;
  bool wakes = false;
  bool sleeps = false;
};

} // namespace

std::span<const model::claim> claims_about_turns() {
  using enum model::sabotage;
  static const auto claims = std::to_array<model::claim>({
      {"a turn has one holder at a time, and strands no mail", make<senders, false>,
       relaxed_orders},
      {"so has a turn that one thread keeps, while two recall it", make<senders, true>, no_fences},
      {"a caller sleeps only if the thread that completes its operation will wake it",
       make<completer_and_sleeper, false>, no_fences},
      {"that holds too if the completer keeps its turn", make<completer_and_sleeper, true>,
       no_fences},
      {"the last thread to stop polling arms the doorbells for a sleeper", make<last_poller>,
       relaxed_orders},
      {"a put wakes an owner that has not seen it", make<put_and_sleeper>, no_fences},
  });
  return claims;
}

} // namespace herald::test
