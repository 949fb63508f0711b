#include "api/mpi/common/handle_hold.hpp"

namespace herald::mpi {

bool use_count::add_hold(std::uint32_t number, counted how) {
  const std::uint32_t plain = plain_holds_.load(std::memory_order_relaxed);
  std::uint64_t seen = state_.load(std::memory_order_acquire);
  do {
    if (number_of(seen) != number || (seen == unused(number) && plain == 0)) return false;
  } while (how == counted::atomically && !state_.compare_exchange_weak(seen, seen + one_hold));
  if (how == counted::plainly) plain_holds_.store(plain + 1, std::memory_order_relaxed);
  return true;
}

bool use_count::drop_hold(std::uint32_t number, counted how) {
  if (how == counted::plainly) {
    plain_holds_.store(plain_holds_.load(std::memory_order_relaxed) - 1, std::memory_order_release);
    return claim(number);
  }
  // The end of MPI destroys even what is held, and the slot may have been used again since.
  for (std::uint64_t seen = state_; number_of(seen) == number;) {
    if (state_.compare_exchange_weak(seen, seen - one_hold)) return claim(number);
  }
  return false;
}

bool use_count::drop_owner(std::uint32_t number) {
  std::uint64_t unheld = unused(number) | owned; // As nearly always, and then one step is enough.
  if (plain_holds_.load() == 0 && state_.compare_exchange_strong(unheld, unused(0))) return true;
  state_ &= ~owned;
  return claim(number);
}

/// No handle has the number 0, so only one caller can succeed.
bool use_count::claim(std::uint32_t number) {
  std::uint64_t expected = unused(number);
  return state_.load() == expected && plain_holds_.load() == 0 &&
         state_.compare_exchange_strong(expected, unused(0));
}

} // namespace herald::mpi
