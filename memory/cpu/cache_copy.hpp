#pragma once

// Copies to and from memory that another core uses.

#include <array>
#include <cstddef>

namespace herald::memory {

/// As `memcpy`, but as fast at one alignment as at another.
[[gnu::noinline]] void copy_through_cache(std::byte* to, const std::byte* from, std::size_t bytes);

/// A message this large would only push other data out of the caches, and writing it past them
/// saves reading each line before it is overwritten.
inline constexpr std::size_t past_cache_bytes = 4 << 20;

/// Copies with stores that bypass the caches, where the processor has them. The stores are
/// ordered before whatever the thread stores next.
[[gnu::noinline]] void copy_past_cache(std::byte* to, const std::byte* from, std::size_t bytes);

/// Copies into memory that one other core reads, in whichever way is faster at present.
///
/// Cores that share a cache hand lines over quickly. Cores that do not are served faster through
/// main memory. A virtual machine hides which case holds, and its host may change that at any
/// time, so the copier times a few copies of each kind now and then.
class handoff_copier {
public:
  void copy(std::byte* to, const std::byte* from, std::size_t bytes);

  /// Whether it helps to prefetch the next copy's target for writing. It does not if that copy is a
  /// timed trial, or if it will bypass the cache.
  bool gains_from_owned_lines(std::size_t bytes) const;

  /// True where a copy is slow to start, and then fast.
  static bool favours_long_copies();

private:
  void trial(std::byte* to, const std::byte* from, std::size_t bytes, unsigned number);

  unsigned copies_ = 0;
  bool past_cache_ = false;
  std::array<double, 2> best_ns_per_byte_{}; ///< Indexed by `past_cache_`.
};

} // namespace herald::memory
