#include "actors/kernel/turn.hpp"

#include <utility>

#include "memory/cpu/thread_fence.hpp"

namespace herald::actors {

bool turn::try_keep() {
  const bool is_back = std::exchange(last_holder_, this_thread()) == this_thread();
  const std::uint32_t streak = is_back ? streak_.load(std::memory_order_relaxed) : 0;
  if (streak < streak_to_keep) {
    streak_.store(streak + 1, std::memory_order_relaxed);
    return false;
  }
  if (seat_.load() != 0 || recalls_are_slow_.load(std::memory_order_relaxed)) return false;
  seat_.store(this_thread(), std::memory_order_release);
  keepings_ += keeping_step;
  if (change(held, keepings_ | kept)) return true;
  seat_.store(0, std::memory_order_release);
  return false;
}

void turn::give_up() {
  for (word seen = word_; (seen & kept) != 0;) {
    if (word_.compare_exchange_weak(seen, seen & pending)) break;
  }
  seat_ = 0;
}

bool turn::recall() {
  if (has_seat()) {
    give_up();
    return true;
  }
  if (seat_.load(std::memory_order_relaxed) == (this_thread() | inside)) return false;
  for (word seen = word_; (seen & kept) != 0;) {
    word next = seen & pending;
    if ((seen & recalled) == 0) {
      streak_.store(0, std::memory_order_relaxed);
      next = seen | recalled;
    } else if ((seen & fenced) == 0) {
      if (!memory::fence_all_threads()) recalls_are_slow_.store(true, std::memory_order_relaxed);
      next = seen | fenced;
    } else if ((seat_ & inside) != 0) {
      return false;
    }
    if (word_.compare_exchange_strong(seen, next)) seen = next;
  }
  return true;
}

} // namespace herald::actors
