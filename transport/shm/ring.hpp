#pragma once

// A one-way channel of frames in shared memory, with one writer and one reader.
//
// A frame is one cell. A small payload lies in the cell; a larger one lies in an arena, a circular
// buffer in which both sides compute the same places. Every ring has a narrow arena. Only a ring
// for large messages has the wide one too, so a link that carries small ones stays cheap. A payload
// may also lie in a block of the link's `block_pool`.
//
// Invariants:
//  - Cell number n lies at n % cell_count, and is ready when its mark is n + 1 (mod 2^32). The
//    writer stores the mark last (release); the reader loads it first (acquire).
//  - The reader returns room in batches, by publishing how far it has read (release). It holds back
//    less than a quarter of any area, and no payload exceeds a quarter of its arena, so the writer
//    always finds room in a ring that has been drained.
//  - Either side may sleep. It sets its flag, fences and looks again. The other side publishes,
//    fences and takes the flag, and must then ring. One of the two always sees the other.
//  - The reader may close a ring that is empty, by changing its flag from asleep to closed. A
//    writer that takes that flag learns from the reader's position whether its frame was read.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>

#include "memory/cpu/cache_copy.hpp"
#include "memory/cpu/processor.hpp"
#include "transport/shm/block_pool.hpp"
#include "transport/transport.hpp"

namespace herald::transport::shm {

enum class area : std::uint8_t { cell, narrow, wide, block };

inline constexpr std::uint32_t cell_count = 256;
inline constexpr std::uint32_t narrow_bytes = 64 << 10;
inline constexpr std::uint32_t least_wide_bytes = 512 << 10;
inline constexpr std::uint32_t wide_bytes = 2 * least_wide_bytes; ///< At most.
inline constexpr std::size_t max_fragment_bytes = 64 << 10;
inline constexpr std::uint32_t max_burst_frames = cell_count / 4;

/// Written by the writer only. The mark shares its cache line with the header and a small payload,
/// so a small message costs the reader one miss.
struct alignas(memory::line_bytes) cell {
  std::atomic<std::uint32_t> mark;
  std::uint16_t bytes; ///< Less one, for a payload that lies elsewhere.
  area place;
  bool urgent;
  frame_header header;
  std::array<std::byte, whole_payload_bytes> payload; ///< Or, in one byte, its block.
};
static_assert(sizeof(cell) == memory::line_bytes);

/// Positions in the cells and the two arenas. They only grow, and wrap at 2^32.
using positions = std::array<std::uint32_t, 3>;

/// The first three mean the same as an `audience`.
enum class reader_state : std::uint8_t { awake, asleep, in_event_loop, closed };

struct corrupt_ring : std::runtime_error {
  corrupt_ring() : runtime_error("its shared-memory ring is corrupt") {}
};

/// The shared memory itself. It starts as zeros.
struct ring {
  /// Written by the reader.
  alignas(memory::writer_distance_bytes) std::array<std::atomic<std::uint32_t>, 3> read;
  std::atomic<bool> is_accepted;

  /// Each flag is set by the side that it names, and taken by the other.
  alignas(memory::writer_distance_bytes) std::atomic<reader_state> reader_asleep;
  alignas(memory::writer_distance_bytes) std::atomic<bool> writer_asleep;

  /// The number that the first frame has on its link. The writer sets it before that frame.
  std::uint32_t first_frame;

  alignas(memory::writer_distance_bytes) std::array<cell, cell_count> cells;
  alignas(memory::writer_distance_bytes) std::array<std::byte, narrow_bytes> narrow;
  std::array<std::byte, wide_bytes> wide;

  /// Of each area, in a ring that has so many bytes.
  static constexpr positions capacities(std::size_t bytes) {
    return {cell_count, narrow_bytes,
            static_cast<std::uint32_t>(bytes - (sizeof(ring) - wide_bytes))};
  }

  /// Moves `position` past a payload, and returns where the payload lies. Payloads start on a
  /// line and never wrap.
  std::byte* advance(area place, std::uint32_t size, std::uint32_t& position, std::size_t bytes) {
    const auto length = static_cast<std::uint32_t>(memory::round_up(bytes, memory::line_bytes));
    if (const std::uint32_t left = size - (position & (size - 1)); length > left) position += left;
    const std::uint32_t offset = position & (size - 1);
    position += length;
    return (place == area::narrow ? narrow.data() : wide.data()) + offset;
  }
};

/// A ring ends here, or after as much of the wide arena as it has.
inline constexpr std::size_t narrow_ring_bytes = offsetof(ring, wide);

/// Takes a sleeper's flag. The caller has published and fenced, and must ring the doorbell if it
/// was set.
template <class Flag>
Flag take_flag(std::atomic<Flag>& asleep) {
  return asleep.load(std::memory_order_relaxed) == Flag{} ? Flag{} : asleep.exchange(Flag{});
}

class ring_writer {
public:
  ring_writer(ring& shared, std::size_t bytes, block_pool& blocks)
      : ring_(&shared), capacities_(ring::capacities(bytes)), blocks_(&blocks) {}

  bool is_accepted() const { return ring_->is_accepted.load(std::memory_order_relaxed); }
  void start_at(std::uint32_t number) const { ring_->first_frame = number; }

  /// Writes one frame with the next fragment of `payload`, if there is room.
  [[gnu::noinline]] post_result write(const frame_header& header, const memory::buffer& payload,
                                      std::size_t offset, urgency level);

  /// True if `write_whole` can do that. It calls nothing, and so saves no registers.
  bool fits_known_room(const memory::buffer& payload) const {
    return payload.size <= whole_payload_bytes && payload.contiguous() &&
           written_[0] - read_[0] < cell_count;
  }

  void write_whole(const frame_header& header, const memory::buffer& payload, urgency level) {
    static_assert(whole_payload_bytes <= memory::few_bytes);
    publish(header, area::cell, payload.size, level, [&payload](cell& target, std::size_t bytes) {
      memory::copy_few_bytes(target.payload.data(), payload.base, bytes);
    });
  }

  /// Takes some more of the lines that the next payload will need from the reader's cache, so that
  /// its copy finds them in this core's. For a writer with nothing else to do.
  void prepare_some() {
    if (unprepared_.empty()) [[likely]]
      return;
    const std::size_t bytes = std::min(unprepared_.size(), prepared_lines * memory::line_bytes);
    for (std::size_t at = 0; at < bytes; at += memory::line_bytes)
      memory::prefetch_for_write(&unprepared_[at]);
    unprepared_ = unprepared_.subspan(bytes);
  }

  /// Starts to take the next cell from the reader, who is polling it.
  void expect_write() const { memory::prefetch_for_write(&next_cell()); }

  /// To be asked after each write.
  reader_state take_reader_state() {
    memory::fence();
    return take_flag(ring_->reader_asleep);
  }

  /// Asks the reader to ring the doorbell when there is more room. The caller fences, then tries
  /// its write again.
  void sleep(bool asleep = true) { ring_->writer_asleep.store(asleep, std::memory_order_relaxed); }

  /// For a frame that the reader has closed the ring on.
  void take_back_last_frame() {
    if (last_block_.frame == written_[0]) blocks_->keep(last_block_.number);
  }

  std::uint32_t frames_written() const { return written_[0]; }

  /// True if the reader has said that it is past the first `frames` frames. It says so at once
  /// after an urgent frame.
  bool has_read(std::uint32_t frames) const {
    return static_cast<std::int32_t>(ring_->read[0].load(std::memory_order_acquire) - frames) >= 0;
  }

private:
  static constexpr std::uint32_t lookahead_cells = 3;
  static constexpr std::size_t prepared_lines = 16; ///< More would delay the next look for a frame.

  cell& next_cell() const { return ring_->cells[written_[0] % cell_count]; }

  /// `fill(cell, bytes)` comes between the loads and the stores. Any other order would have the
  /// compiler load everything again.
  template <class Fill>
  void publish(const frame_header& header, area place, std::size_t bytes, urgency level,
               Fill fill) {
    std::array<cell, cell_count>& cells = ring_->cells;
    const std::uint32_t number = written_[0]++;
    cell& target = cells[number % cell_count];
    fill(target, bytes);
    target.bytes = static_cast<std::uint16_t>(place == area::cell ? bytes : bytes - 1);
    target.place = place;
    target.urgent = level == urgency::urgent;
    assign(target.header, header);
    target.mark.store(number + 1, std::memory_order_release);
    // The fence after each frame waits until its line is ours. So ask early for a later line, and
    // again for the next one, which the reader's prefetcher tends to take.
    memory::prefetch_for_write(&cells[(number + 1) % cell_count]);
    memory::prefetch_for_write(&cells[(number + lookahead_cells) % cell_count]);
  }

  std::uint32_t capacity(area place) const { return capacities_[static_cast<std::size_t>(place)]; }
  std::size_t max_payload(area place) const { return capacity(place) / 4; }

  bool has_room(area place, std::uint32_t end) {
    const auto index = static_cast<std::size_t>(place);
    if (end - read_[index] <= capacities_[index]) [[likely]]
      return true;
    read_[index] = ring_->read[index].load(std::memory_order_acquire);
    return end - read_[index] <= capacities_[index];
  }

  /// Takes room in an arena. Returns null if there is none.
  std::byte* claim(area place, std::size_t bytes);

  post_result write_to_arena(const frame_header& header, const memory::buffer& payload,
                             std::size_t offset, urgency level);
  post_result write_to_block(const frame_header& header, std::span<const std::byte> part,
                             urgency level);
  void pack(std::byte* target, const memory::buffer& payload, std::size_t offset,
            std::size_t bytes);
  void look_ahead(area place, std::size_t bytes);
  void plan_preparing(area place, std::size_t message_bytes);

  ring* ring_;
  positions written_{};
  positions read_{}; ///< The reader's positions, when they were last looked at.
  positions capacities_;
  block_pool* blocks_;
  struct {
    std::optional<std::uint32_t> frame; ///< How many had been written with it.
    std::uint8_t number = 0;
  } last_block_;
  std::span<const std::byte> unprepared_;
  memory::handoff_copier copier_;
};

class ring_reader {
public:
  ring_reader(ring& shared, std::size_t bytes, block_pool& blocks)
      : ring_(&shared), capacities_(ring::capacities(bytes)), blocks_(&blocks) {}

  /// Lets the writer begin.
  void accept() const { ring_->is_accepted.store(true, std::memory_order_relaxed); }

  /// Known once it has had a frame.
  std::uint32_t first_frame() const { return ring_->first_frame; }
  std::uint32_t frames_read() const { return read_[0]; }

  bool has_frame() const {
    return next_cell().mark.load(std::memory_order_acquire) == read_[0] + 1;
  }

  /// Offers the next frame, which must be ready, to `take(header, payload)`, and moves on if that
  /// returns true. Throws if the cell describes a payload that its area cannot hold.
  template <class Take>
  bool read(Take take) {
    const cell& source = next_cell();
    const area place = source.place;
    const std::size_t bytes = source.bytes + (place == area::cell ? 0U : 1U);
    if (place == area::cell && bytes <= whole_payload_bytes) [[likely]] {
      if (!take(source.header, std::span(source.payload.data(), bytes))) return false;
    } else {
      const auto index = static_cast<std::size_t>(place);
      const auto block = static_cast<std::uint8_t>(source.payload[0]);
      std::span<const std::byte> room;
      std::uint32_t end = 0;
      if (place == area::block) room = blocks_->memory_of(block);
      if (is_arena(place))
        room = {ring_->advance(place, capacities_[index], end = read_[index], bytes), bytes};
      if (room.size() < bytes) throw corrupt_ring();
      for (std::size_t at = 0; bytes <= early_bytes && at < bytes; at += memory::line_bytes)
        __builtin_prefetch(&room[at]);
      // The next fragment's cell then comes during this one's copy.
      if (bytes > early_bytes) __builtin_prefetch(&ring_->cells[(read_[0] + 1) % cell_count]);
      if (!take(source.header, room.first(bytes))) return false;
      place == area::block ? blocks_->keep(block) : pass_arena(index, end);
    }
    pass_cells(1, source.urgent);
    return true;
  }

  /// Offers `take(frames)` the next frames that are ready and small, up to
  /// `limit`. Returns how many it took. Their cache misses overlap, since no work lies between
  /// them.
  template <class Take>
  std::uint32_t read_burst(std::uint32_t limit, Take take) {
    std::array<frame_view, max_burst_frames> frames;
    const std::uint32_t first = read_[0];
    positions ends = read_;
    std::uint32_t count = 0;
    bool urgent = false;
    for (; count < std::min(limit, max_burst_frames); ++count) {
      const cell& source = ring_->cells[(first + count) % cell_count];
      if (source.mark.load(std::memory_order_acquire) != first + count + 1) break;
      const area place = source.place;
      const std::size_t bytes = source.bytes;
      if (place == area::cell && bytes <= whole_payload_bytes) [[likely]] {
        frames[count] = {&source.header, source.payload.data(), bytes};
      } else {
        const auto index = static_cast<std::size_t>(place);
        if (bytes >= max_burst_payload_bytes || !is_arena(place)) break;
        frames[count] = {&source.header,
                         ring_->advance(place, capacities_[index], ends[index], bytes + 1),
                         bytes + 1};
        __builtin_prefetch(frames[count].payload);
        __builtin_prefetch(frames[count].payload + bytes);
      }
      urgent |= source.urgent;
    }
    if (count == 0 || !take(std::span<const frame_view>(frames.data(), count))) return 0;
    pass_arena(1, ends[1]);
    pass_arena(2, ends[2]);
    pass_cells(count, urgent);
    return count;
  }

  /// Returns room if a batch is due. To be called after each read. True means that the writer
  /// sleeps, and its doorbell must be rung.
  bool return_room() {
    if (!owes_room_) [[likely]]
      return false;
    owes_room_ = false;
    returned_ = read_;
    for (std::size_t i = 0; i < read_.size(); ++i) {
      ring_->read[i].store(read_[i], std::memory_order_release);
    }
    memory::fence();
    return take_flag(ring_->writer_asleep);
  }

  /// Asks the writer to ring the doorbell when a frame comes. The caller fences, then looks for one
  /// again.
  void sleep(audience waiting) {
    ring_->reader_asleep.store(static_cast<reader_state>(waiting), std::memory_order_relaxed);
  }

  /// Returns false if a frame has come. Otherwise the ring must not be touched again.
  bool try_closing() {
    ring_->read[0].store(read_[0], std::memory_order_release);
    sleep(audience::runtime);
    memory::fence();
    reader_state expected = reader_state::asleep;
    return !has_frame() &&
           ring_->reader_asleep.compare_exchange_strong(expected, reader_state::closed);
  }

private:
  /// A payload up to this size is asked for at once, and comes while it is being matched. For a
  /// longer one that only stalls the copy.
  static constexpr std::size_t early_bytes = 4096;
  static constexpr std::size_t max_burst_payload_bytes = narrow_bytes / 4 / max_burst_frames;

  const cell& next_cell() const { return ring_->cells[read_[0] % cell_count]; }

  bool is_arena(area place) const {
    return place != area::cell && place <= area::wide &&
           capacities_[static_cast<std::size_t>(place)] != 0;
  }

  void pass_arena(std::size_t index, std::uint32_t end) {
    if (std::exchange(read_[index], end) != end)
      owes_room_ |= end - returned_[index] >= capacities_[index] / 4;
  }

  void pass_cells(std::uint32_t count, bool urgent) {
    read_[0] += count;
    owes_room_ |= read_[0] - returned_[0] >= cell_count / 4 || urgent;
  }

  ring* ring_;
  positions capacities_;
  block_pool* blocks_;
  positions read_{};
  positions returned_{};
  bool owes_room_ = false;
};

} // namespace herald::transport::shm
