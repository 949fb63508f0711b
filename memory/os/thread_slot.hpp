#pragma once

namespace herald::memory {

/// How many threads at a time can have a slot.
inline constexpr unsigned thread_slots = 16;

inline constexpr unsigned no_slot_yet = ~0U;

[[gnu::tls_model("initial-exec")]] inline thread_local constinit unsigned own_slot = no_slot_yet;

[[gnu::noinline]] unsigned take_thread_slot();

/// A small number that no other living thread has, or `thread_slots` if there was none left. A
/// thread sees all that earlier holders of its slot have done. Throws `std::bad_alloc`.
inline unsigned thread_slot() {
  return own_slot != no_slot_yet ? own_slot : take_thread_slot();
}

} // namespace herald::memory
