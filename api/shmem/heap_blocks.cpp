#include "api/shmem/heap_blocks.hpp"

#include "memory/cpu/processor.hpp"

namespace herald::shmem {

using memory::round_up;

heap_blocks::heap_blocks(std::size_t heap_bytes) : heap_bytes_(heap_bytes - heap_bytes % granule) {
  add_gap(0, heap_bytes_);
}

std::optional<std::size_t> heap_blocks::take(std::size_t bytes, std::size_t alignment) {
  if (bytes > heap_bytes_) return std::nullopt;
  const std::size_t room = round_up(bytes, granule);
  for (auto gap = by_size_.lower_bound({room, 0}); gap != by_size_.end(); ++gap) {
    const auto [size, start] = *gap;
    const std::size_t offset = round_up(start, alignment);
    if (offset - start > size - room) continue;
    remove_gap(start);
    add_gap(start, offset - start);
    add_gap(offset + room, start + size - offset - room);
    blocks_[offset] = {offset, bytes, ++taken_};
    return offset;
  }
  return std::nullopt;
}

void heap_blocks::give_back(std::size_t offset) {
  add_gap(offset, round_up(blocks_.extract(offset).mapped().bytes, granule));
}

bool heap_blocks::resize(std::size_t offset, std::size_t bytes) {
  block& resized = blocks_.at(offset);
  const std::size_t end = offset + round_up(resized.bytes, granule);
  const std::size_t limit = end + remove_gap(end);
  const bool fits = bytes <= limit - offset;
  if (fits) resized.bytes = bytes;
  const std::size_t new_end = offset + round_up(resized.bytes, granule);
  add_gap(new_end, limit - new_end);
  return fits;
}

std::optional<heap_blocks::block> heap_blocks::at(std::size_t offset) const {
  const auto next = blocks_.upper_bound(offset);
  if (next == blocks_.begin()) return std::nullopt;
  const block& found = std::prev(next)->second;
  return offset - found.offset < found.bytes ? std::optional(found) : std::nullopt;
}

void heap_blocks::add_gap(std::size_t offset, std::size_t bytes) {
  if (bytes == 0) return;
  bytes += remove_gap(offset + bytes);
  if (const auto next = gaps_.lower_bound(offset); next != gaps_.begin()) {
    if (const auto [start, size] = *std::prev(next); start + size == offset)
      bytes += remove_gap(offset = start);
  }
  gaps_[offset] = bytes;
  by_size_.emplace(bytes, offset);
}

/// Returns its size, or 0 if none starts there.
std::size_t heap_blocks::remove_gap(std::size_t offset) {
  const auto gap = gaps_.extract(offset);
  if (gap.empty()) return 0;
  by_size_.erase({gap.mapped(), offset});
  return gap.mapped();
}

} // namespace herald::shmem
