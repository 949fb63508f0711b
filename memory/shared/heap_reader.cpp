#include "memory/shared/heap_reader.hpp"

#include "memory/cpu/cache_copy.hpp"
#include "memory/shared/shared_heap.hpp"

namespace herald::memory {
namespace {

constexpr std::size_t view_bytes = 256 << 20;
constexpr std::size_t max_views = 16;

} // namespace

bool heap_reader::read(std::uint64_t token, std::span<std::byte> into, std::size_t whole_bytes) {
  std::uint64_t offset = token & ~heap_token::mark;
  if (!heap_.holds(offset, into.size())) return false; // A load from there would raise SIGBUS.
  const auto copy = whole_bytes >= past_cache_bytes ? copy_past_cache : copy_through_cache;
  while (!into.empty()) {
    const std::size_t within = offset % view_bytes;
    const mapping& view = view_at(offset - within);
    if (!view) return false;
    const std::size_t bytes = std::min(into.size(), view_bytes - within);
    copy(into.data(), view.data() + within, bytes);
    offset += bytes;
    into = into.subspan(bytes);
  }
  return true;
}

const mapping& heap_reader::view_at(std::uint64_t offset) {
  if (const auto known = views_.find(offset); known != views_.end()) return known->second;
  // Offsets only grow, so the lowest is the likeliest to have been freed.
  if (views_.size() == max_views) views_.erase(views_.begin());
  return views_.emplace(offset, heap_.map(offset, view_bytes, PROT_READ)).first->second;
}

} // namespace herald::memory
