#include "transport/shm/ring.hpp"

namespace herald::transport::shm {
namespace {

/// The reader copies one fragment out while the writer copies the next one in. Small fragments
/// start the reader sooner, and large ones cost fewer cells and fences. Packing is slower
/// than copying, so it favours the small ones.
std::size_t fragment_bytes(const memory::buffer& message) {
  const std::size_t share = message.size / (message.contiguous() ? 8 : 32);
  return std::clamp<std::size_t>(memory::round_up(share, 4096), 4 << 10, max_fragment_bytes);
}

} // namespace

bool ring_writer::fill_arena(const memory::buffer& payload, std::size_t offset, area& place,
                             std::size_t& bytes) {
  place = wide_ ? area::wide : area::narrow;
  bytes = std::min({bytes, fragment_bytes(payload), std::size_t{ring::capacity(place) / 4}});
  const auto index = static_cast<std::size_t>(place);
  std::uint32_t end = written_[index];
  std::byte* target = ring_->advance(place, end, bytes);
  if (!has_room(place, end)) return false;
  written_[index] = end;
  if (payload.contiguous()) {
    copier_.copy(target, payload.base + offset, bytes);
  } else {
    payload.read(offset, target, bytes);
  }
  return true;
}

} // namespace herald::transport::shm
