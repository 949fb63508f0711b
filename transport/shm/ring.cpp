#include "transport/shm/ring.hpp"

namespace herald::transport::shm {
namespace {

/// The reader copies one fragment out while the writer copies the next one in. Small fragments
/// start the reader sooner, and large ones cost fewer cells and fences. Packing is slower
/// than copying, so it favours the small ones.
std::size_t fragment_bytes(const memory::buffer& message) {
  const bool is_long = message.contiguous() && memory::handoff_copier::favours_long_copies();
  const std::size_t parts = !message.contiguous() ? 16 : is_long ? 4 : 8;
  return std::clamp<std::size_t>(memory::round_up(message.size / parts, 4096),
                                 is_long ? 16 << 10 : 4 << 10, max_fragment_bytes);
}

/// Payloads up to this size follow each other faster than their lines can come.
constexpr std::size_t max_streamed_bytes = 256;

/// Blocks are few, so a message of up to this size leaves them to the larger ones.
constexpr std::size_t max_blockless_bytes = 2 << 10;

} // namespace

std::byte* ring_writer::claim(area place, std::size_t bytes) {
  const auto index = static_cast<std::size_t>(place);
  std::uint32_t end = written_[index];
  std::byte* target = ring_->advance(place, capacity(place), end, bytes);
  if (!has_room(place, end)) return nullptr;
  written_[index] = end;
  return target;
}

post_result ring_writer::write(const frame_header& header, const memory::buffer& payload,
                               std::size_t offset, urgency level) {
  if (!has_room(area::cell, written_[0] + 1)) return {};
  const std::size_t bytes = payload.size - offset;
  if (bytes > max_blockless_bytes && blocks_->has_spare() && payload.contiguous()) {
    const std::size_t part = std::min({bytes, fragment_bytes(payload), block_pool::block_bytes});
    return write_to_block(header, {payload.base + offset, part}, level);
  }
  if (bytes > whole_payload_bytes) return write_to_arena(header, payload, offset, level);
  publish(header, area::cell, bytes, level, [&](cell& target, std::size_t size) {
    payload.read(offset, target.payload.data(), size);
  });
  return {true, bytes};
}

post_result ring_writer::write_to_block(const frame_header& header, std::span<const std::byte> part,
                                        urgency level) {
  const std::uint8_t block = blocks_->take();
  memory::copy_through_cache(blocks_->memory_of(block).data(), part.data(), part.size());
  publish(header, area::block, part.size(), level, [block](cell& target, std::size_t /*size*/) {
    target.payload[0] = std::byte{block_pool::as_peer_numbers(block)};
  });
  last_block_ = {written_[0], block};
  unprepared_ = {};
  return {true, part.size()};
}

post_result ring_writer::write_to_arena(const frame_header& header, const memory::buffer& payload,
                                        std::size_t offset, urgency level) {
  const bool is_wide = capacity(area::wide) != 0;
  const std::size_t bytes = std::min({payload.size - offset, fragment_bytes(payload),
                                      max_payload(is_wide ? area::wide : area::narrow)});
  // Scattered data needs the caches for itself, and a trip round the wide arena would flush them.
  const bool tries_narrow =
      !is_wide || (!payload.contiguous() && bytes <= max_payload(area::narrow));
  area place = area::narrow;
  std::byte* target = tries_narrow ? claim(place, bytes) : nullptr;
  if (target == nullptr && is_wide) target = claim(place = area::wide, bytes);
  if (target == nullptr) return {};
  if (payload.contiguous()) {
    copier_.copy(target, payload.base + offset, bytes);
  } else {
    pack(target, payload, offset, bytes);
  }
  publish(header, place, bytes, level, [](cell& /*target*/, std::size_t /*size*/) {});
  unprepared_ = {};
  if (offset + bytes == payload.size) plan_preparing(place, payload.size);
  if (bytes <= max_streamed_bytes) look_ahead(place, bytes);
  return {true, bytes};
}

/// Small stores straight into the arena would each wait for a line from the reader's cache.
void ring_writer::pack(std::byte* target, const memory::buffer& payload, std::size_t offset,
                       std::size_t bytes) {
  alignas(memory::line_bytes) std::array<std::byte, 8 << 10> stage;
  for (std::size_t done = 0; done < bytes; done += stage.size()) {
    const std::size_t part = std::min(stage.size(), bytes - done);
    payload.read(offset + done, stage.data(), part);
    copier_.copy(target + done, stage.data(), part);
  }
}

/// As `publish` does for cells, since a writer of many small messages has no idle time to prepare
/// in.
void ring_writer::look_ahead(area place, std::size_t bytes) {
  const auto index = static_cast<std::size_t>(place);
  std::uint32_t end = written_[index];
  const std::byte* later = nullptr;
  for (std::uint32_t each = 0; each < lookahead_cells; ++each)
    later = ring_->advance(place, capacity(place), end, bytes);
  if (end - read_[index] > capacity(place)) return;
  for (std::size_t at = 0; at < bytes; at += memory::line_bytes)
    memory::prefetch_for_write(later + at);
}

/// The next message is taken to be like the last. Lines that the reader may yet read are left
/// alone.
void ring_writer::plan_preparing(area place, std::size_t message_bytes) {
  if (!copier_.gains_from_owned_lines(message_bytes)) return;
  const std::size_t bytes = std::min(message_bytes, max_payload(place));
  const std::uint32_t start = written_[static_cast<std::size_t>(place)] % capacity(place);
  const std::size_t before_end = std::min<std::size_t>(bytes, capacity(place) - start);
  std::uint32_t end = written_[static_cast<std::size_t>(place)];
  const std::byte* first = ring_->advance(place, capacity(place), end, before_end);
  if (has_room(place, end)) unprepared_ = {first, before_end};
}

} // namespace herald::transport::shm
