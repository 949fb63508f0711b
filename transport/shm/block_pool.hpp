#pragma once

// Blocks of shared memory that go back and forth between the two ends of a link.
//
// A core that has just read a payload has its lines in its own cache. So writing the next payload
// there is quick, where a ring's arena would first have to take each line from the other core.
//
// Each end may add one area of blocks, and owns those at first. A block belongs to one end at a
// time, and changes hands with the frame whose payload it holds, so the ring's cell orders its
// accesses. It never comes back in any other way: an end that has none uses its ring's arena.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace herald::transport::shm {

/// One end's view of the blocks.
class block_pool {
public:
  static constexpr std::size_t block_bytes = 32 << 10;
  static constexpr std::uint8_t blocks_per_area = 4;
  static constexpr std::size_t area_bytes = block_bytes * blocks_per_area;

  /// The peer must have mapped the area.
  void add_own_area(std::byte* area) {
    areas_[0] = area;
    for (std::uint8_t block = 0; block < blocks_per_area; ++block) keep(block);
  }

  void add_peers_area(std::byte* area) { areas_[1] = area; }

  bool has_spare() const { return spare_count_ != 0; }

  /// The one that was read last. It is given away with the next frame.
  std::uint8_t take() { return spares_[--spare_count_]; }

  /// For a block whose frame has been read here, or will never be read at the other end.
  void keep(std::uint8_t block) {
    if (spare_count_ < spares_.size()) spares_[spare_count_++] = block; // Unless the peer lies.
  }

  /// Each end numbers its own area's blocks first.
  static std::uint8_t as_peer_numbers(std::uint8_t block) { return block ^ blocks_per_area; }

  /// Empty if there is no such block.
  std::span<std::byte> memory_of(std::uint8_t block) const {
    std::byte* const area = block < spares_.size() ? areas_[block / blocks_per_area] : nullptr;
    if (area == nullptr) return {};
    return {area + block % blocks_per_area * block_bytes, block_bytes};
  }

private:
  std::array<std::byte*, 2> areas_{};
  std::array<std::uint8_t, std::size_t{2} * blocks_per_area> spares_{};
  std::uint8_t spare_count_ = 0;
};

} // namespace herald::transport::shm
