#include "memory/os/thread_slot.hpp"

#include <atomic>
#include <bit>

#include "memory/os/per_thread.hpp"

namespace herald::memory {
namespace {

constinit std::atomic<unsigned> taken_slots{0};

struct slot_holder {
  slot_holder() {
    for (unsigned seen = taken_slots; (own_slot = first_free_in(seen)) != thread_slots;) {
      if (taken_slots.compare_exchange_weak(seen, seen | 1U << own_slot)) break;
    }
  }
  slot_holder(const slot_holder&) = delete;
  slot_holder& operator=(const slot_holder&) = delete;

  ~slot_holder() {
    if (own_slot != thread_slots) taken_slots &= ~(1U << own_slot);
    own_slot = thread_slots; // Later destructors of this thread may still ask.
  }

  static unsigned first_free_in(unsigned taken) {
    return static_cast<unsigned>(std::countr_one(taken));
  }
};

} // namespace

unsigned take_thread_slot() {
  per_thread<slot_holder>();
  return own_slot;
}

} // namespace herald::memory
