#pragma once

// The few things that Herald asks of the processor directly.

#include <atomic>
#include <cstddef>
#include <cstdint>

// ThreadSanitizer and the model checker know only the language's ordering, and not x86's.
#if !defined(__x86_64__) || defined(__SANITIZE_THREAD__)
#define HERALD_WEAK_ORDERING
#endif

namespace herald::memory {

inline constexpr std::size_t line_bytes = 64;

/// Prefetchers fetch lines in pairs, so data of different writers stays two lines apart.
inline constexpr std::size_t writer_distance_bytes = 128;

inline constexpr std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

inline std::byte* align_up(std::byte* address, std::size_t alignment) {
  return address + -reinterpret_cast<std::uintptr_t>(address) % alignment;
}

/// Tells the core that this thread is spinning.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Starts to take a line from other cores, so that a later store finds it owned.
inline void prefetch_for_write(const void* address) {
#if defined(__x86_64__)
  // The builtin emits a read prefetch unless the whole build targets a newer processor.
  asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
#else
  __builtin_prefetch(address, 1);
#endif
}

/// Adds to a word that only this thread writes, and that others may read.
inline void add_unlocked(std::atomic<std::uint64_t>& word, std::uint64_t amount) {
#ifndef HERALD_WEAK_ORDERING
  // Compilers keep an atomic load and store apart, which makes three instructions of one.
  asm("addq %1, %0" : "+m"(word) : "er"(amount));
#else
  word.store(word.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
#endif
}

/// Orders earlier stores before later loads.
inline void fence() {
#ifndef HERALD_WEAK_ORDERING
  // GCC's own fence locks the top of the stack, and the next load of a value kept there must wait.
  asm volatile("lock addl $0, -64(%%rsp)" : : : "memory", "cc");
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

/// As `fence`, where a read-modify-write already stands between the two. On x86 that is enough.
inline void fence_after_atomic() {
#ifndef HERALD_WEAK_ORDERING
  std::atomic_signal_fence(std::memory_order_seq_cst);
#else
  fence();
#endif
}

} // namespace herald::memory
