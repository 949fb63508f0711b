#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "memory/cpu/cache_copy.hpp"
#include "memory/layout/layout.hpp"

namespace herald::memory {

inline constexpr std::size_t few_bytes = 32;

/// Copies up to `few_bytes` with no call. Zero bytes may have null pointers.
[[gnu::always_inline]] inline void copy_few_bytes(std::byte* to, const std::byte* from,
                                                  std::size_t bytes) {
  const auto both_ends = [&](std::size_t width) {
    std::memcpy(to, from, width);
    std::memcpy(to + bytes - width, from + bytes - width, width);
  };
  if (bytes >= 8) {
    bytes <= 16 ? both_ends(8) : both_ends(16);
  } else if (bytes >= 2) {
    bytes >= 4 ? both_ends(4) : both_ends(2);
  } else if (bytes == 1) {
    *to = *from;
  }
}

[[gnu::always_inline]] inline void copy_bytes(std::byte* to, const std::byte* from,
                                              std::size_t bytes) {
  bytes <= few_bytes ? copy_few_bytes(to, from, bytes) : copy_through_cache(to, from, bytes);
}

/// The same, but writes a word with one store. `copy_bytes` writes it twice, and a reader who waits
/// for the first store and answers it could have the answer overwritten.
[[gnu::always_inline]] inline void copy_whole(std::byte* to, const std::byte* from,
                                              std::size_t bytes) {
  if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (bytes == 2) {
    std::memcpy(to, from, 2);
  } else {
    copy_bytes(to, from, bytes);
  }
}

/// A view of a message's data in its owner's memory: plain bytes, or an array of some layout.
/// Offsets and sizes count packed bytes.
struct buffer {
  std::byte* base = nullptr;
  std::size_t size = 0;
  const layout* shape = nullptr; ///< Null when the data is one block at `base`.

  /// Sends view their data through the same type as receives, and only ever read it.
  static buffer of(const void* base, std::size_t size, const layout* shape = nullptr) {
    return {static_cast<std::byte*>(const_cast<void*>(base)), size, shape};
  }

  /// Copies field by field. A wide load of fields that were just stored would wait for the stores.
  void assign(const buffer& other) {
    base = other.base;
    size = other.size;
    shape = other.shape;
  }

  bool contiguous() const { return shape == nullptr; }

  /// The same bytes with no layout, if they happen to be one block. That opens the faster ways to
  /// move them, but `base` is then no longer the array's address.
  buffer simplified() const {
    if (contiguous()) [[likely]]
      return {base, size};
    if (!shape->one_block(size)) return *this;
    const std::intptr_t first = reinterpret_cast<std::intptr_t>(base) + shape->true_lower_bound();
    return {reinterpret_cast<std::byte*>(first), size};
  }

  void read(std::size_t offset, std::byte* out, std::size_t bytes) const {
    if (contiguous()) [[likely]]
      return copy_bytes(out, base + offset, bytes);
    shape->pack(base, offset, out, bytes);
  }

  void write(std::size_t offset, const std::byte* in, std::size_t bytes) const {
    if (contiguous()) [[likely]]
      return copy_bytes(base + offset, in, bytes);
    shape->unpack(base, offset, in, bytes);
  }
};

/// Adds in integers, since a layout of absolute addresses has a null base.
inline std::byte* displaced(const std::byte* base, std::ptrdiff_t distance) {
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) +
                                      static_cast<std::uintptr_t>(distance));
}

/// Copies as much of `source` as fits `target`, whatever their layouts.
void copy(const buffer& target, const buffer& source);

/// Copies `bytes`, after skipping some of each.
void copy(const buffer& target, std::size_t target_skip, const buffer& source,
          std::size_t source_skip, std::size_t bytes);

} // namespace herald::memory
