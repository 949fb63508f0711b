#pragma once

#include "actors/channel/frame.hpp"
#include "memory/cpu/cache_copy.hpp"

namespace herald::actors {

/// A payload that comes in parts, on its way into a buffer. What does not fit is dropped.
struct inflow {
  bool is_complete() const { return received == size; }

  /// Where the next part goes, if that is one block.
  std::span<std::byte> room() const {
    const std::size_t end = std::min(size, into.size);
    if (!into.contiguous() || received >= end) return {};
    return {into.base + received, end - received};
  }

  void append(frame::bytes part) {
    frame::check_fits(part, size - received);
    const std::size_t offset = std::exchange(received, received + part.size());
    // The transport may have read it into place.
    if (offset >= into.size || part.empty() ||
        (into.contiguous() && part.data() == into.base + offset))
      return;
    const std::size_t bytes = std::min(part.size(), into.size - offset);
    if (size >= memory::past_cache_bytes && into.contiguous()) [[unlikely]]
      return memory::copy_past_cache(into.base + offset, part.data(), bytes);
    into.write(offset, part.data(), bytes);
  }

  memory::buffer into;
  std::size_t size = 0;
  std::size_t received = 0;
};

} // namespace herald::actors
