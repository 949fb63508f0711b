#pragma once

#include <atomic>
#include <cstdint>

#include "memory/os/thread_id.hpp"

namespace herald::actors {

/// The right to touch one actor's state.
///
/// One word says both whether the turn is held and whether work is pending. So the rules that
/// keep work from being stranded each come down to one atomic step:
///  - a lender gets the turn only when nothing is pending, and so never overtakes mail;
///  - a holder lets go only when nothing is pending, and so never misses mail.
///
/// Those steps cost a quarter of a small message's time, and it is nearly always the same thread
/// that comes back. So that thread may *keep* the turn. It then goes in and out with plain
/// instructions: it stores its move in the seat, and loads the word. Any other thread *recalls* the
/// turn: it changes the word, fences all threads, and loads the seat. One of the two always sees
/// the other. If the keeper is outside, the recaller frees the turn; if inside, the keeper will.
class turn {
public:
  /// Takes the turn if nobody is inside and nothing is pending.
  bool try_take() { return take(0); }

  /// Takes the turn if nobody is inside and something is pending. The taker must do that work.
  bool try_take_pending() { return take(pending); }

  /// Lets go, unless something became pending meanwhile.
  bool try_release() { return change(held, 0); }

  /// Announces work, which must already be where the holder will look for it.
  void mark_pending() { word_.fetch_or(pending); }

  /// For the holder, before it looks for the work that was announced.
  void clear_pending() { word_.exchange(held); }

  /// For a holder that has used up its budget: lets go, and leaves the work pending.
  void release_pending() { word_.exchange(pending); }

  bool has_pending() const { return (word_.load() & pending) != 0; }

  /// How many times running a thread must have taken the turn to keep it. That pays for a recall.
  static constexpr std::uint32_t streak_to_keep = 1024;

  /// For the holder, in place of `try_release`: steps outside and keeps the turn, if it may.
  bool try_keep();

  /// Goes inside, if this thread keeps the turn and nobody has asked for it or announced work.
  bool try_enter() {
    if (!has_seat()) [[unlikely]]
      return false;
    if (move_to(this_thread() | inside)) [[likely]]
      return true;
    seat_.store(this_thread(), std::memory_order_release);
    return false;
  }

  /// Steps outside again. Returns false if somebody has done so meanwhile.
  bool try_leave() { return move_to(this_thread()); }

  /// True if this thread is outside, and keeps the turn or has not yet heard of a recall. If that
  /// holds after either move has failed, it must `give_up` and then see to what is pending.
  bool has_seat() const { return seat_.load(std::memory_order_relaxed) == this_thread(); }
  void give_up();

  /// Ends any thread's keeping, or returns false if it is inside. Either way, each of its moves
  /// has been seen here by now, or else a fence will follow it.
  bool recall();

private:
  /// Above the flags, a kept word counts the keepings, so that a slow recaller cannot end a later
  /// one.
  using word = std::uint64_t;
  static constexpr word held = 1;
  static constexpr word pending = 2;
  static constexpr word kept = 4;
  static constexpr word recalled = 8;
  static constexpr word fenced = 16; ///< The keeper's next move is sure to see `recalled`.
  static constexpr word keeping_step = 256;

  static constexpr std::uintptr_t inside = 1;

  static std::uintptr_t this_thread() { return memory::thread_address(); }

  bool change(word from, word to) { return word_.compare_exchange_strong(from, to); }

  bool take(word from) {
    word seen = from;
    if (word_.compare_exchange_strong(seen, held)) [[likely]]
      return true;
    return (seen & (kept | pending)) == (kept | from) && recall() && change(from, held);
  }

  bool move_to(std::uintptr_t place) {
    seat_.store(place, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst); // The recaller makes this a real one.
    return word_.load(std::memory_order_acquire) % keeping_step == kept;
  }

  std::atomic<word> word_{0};

  /// The keeper, and whether it is inside. Only that thread writes it, even after a recall, since
  /// it may have been stopped just before a move. So nobody else can keep until it has been back.
  std::atomic<std::uintptr_t> seat_{0};

  // The holder's, though a recaller breaks the streak too.
  std::uintptr_t last_holder_ = 0;
  std::atomic<std::uint32_t> streak_{0};
  std::atomic<bool> recalls_are_slow_{false}; ///< So nobody keeps this turn again.
  word keepings_ = 0;
};

} // namespace herald::actors
