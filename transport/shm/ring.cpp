#include "transport/shm/ring.hpp"

namespace herald::transport::shm {
namespace {

/// The reader copies one fragment out while the writer copies the next one in. Small fragments
/// start the reader sooner, and large ones cost fewer cells and fences. Packing is slower
/// than copying, so it favours the small ones.
std::size_t fragment_bytes(const memory::buffer& message) {
  const std::size_t share = message.size / (message.contiguous() ? 8 : 16);
  return std::clamp<std::size_t>(memory::round_up(share, 4096), 4 << 10, max_fragment_bytes);
}

constexpr std::size_t max_payload(area place) {
  return ring::capacity(place) / 4;
}

} // namespace

std::byte* ring_writer::claim(area place, std::size_t bytes) {
  const auto index = static_cast<std::size_t>(place);
  std::uint32_t end = written_[index];
  std::byte* target = ring_->advance(place, end, bytes);
  if (!has_room(place, end)) return nullptr;
  written_[index] = end;
  return target;
}

bool ring_writer::fill_arena(const memory::buffer& payload, std::size_t offset, area& place,
                             std::size_t& bytes) {
  bytes =
      std::min({bytes, fragment_bytes(payload), max_payload(wide_ ? area::wide : area::narrow)});
  // Scattered data needs the caches for itself, and a trip round the wide arena would flush them.
  const bool tries_narrow = !wide_ || (!payload.contiguous() && bytes <= max_payload(area::narrow));
  std::byte* target = nullptr;
  if (tries_narrow) target = claim(place = area::narrow, bytes);
  if (target == nullptr && wide_) target = claim(place = area::wide, bytes);
  if (target == nullptr) return false;
  if (payload.contiguous()) {
    copier_.copy(target, payload.base + offset, bytes);
  } else {
    payload.read(offset, target, bytes);
  }
  return true;
}

} // namespace herald::transport::shm
