#pragma once

// A rank's one inbound queue, in shared memory. All its local peers may write it.
//
// It is a pool of slots, and a stack of those that hold a frame. A writer claims a free slot, fills
// it, and pushes it. The reader takes the whole stack at once, and reverses it. Each step that
// others can see is one atomic instruction. So a writer that dies or is stopped between two of them
// keeps one slot, and holds up nobody.
//
// Invariants:
//  - `writers[i]` is 0 while slot i is free. A writer sets it to its id (acquire), and only the
//    reader clears it (release).
//  - A slot is complete before it is pushed onto `newest` (release), and the reader takes the stack
//    with an exchange (acquire). Nobody pops, so a push that succeeds has read the true top.
//  - A reader that is about to sleep sets `sleep` to a new number, fences and looks again. A writer
//    pushes and then loads `sleep`. It clears the number only after it has rung, so if it never
//    gets that far, the next writer rings.

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

#include "memory/cpu/processor.hpp"
#include "transport/transport.hpp"

namespace herald::transport::shm {

inline constexpr std::uint16_t slot_count = 320;
inline constexpr std::size_t slot_payload_bytes = 2 << 10;

/// A slot's index and one more, so that 0 is none.
using slot_ref = std::uint16_t;

/// The shared memory itself. It starts as zeros.
struct inbox {
  struct alignas(memory::line_bytes) slot {
    slot_ref older; ///< The one below it in the stack.
    std::uint16_t bytes;
    std::uint32_t number; ///< Among the frames of its link.
    frame_header header;
    std::array<std::byte, whole_payload_bytes> payload; ///< A larger one lies in `payloads`.
  };
  static_assert(sizeof(slot) == memory::line_bytes);

  std::byte* payload_of(std::size_t index, std::size_t bytes) {
    return bytes <= whole_payload_bytes ? slots[index].payload.data() : payloads[index].data();
  }

  alignas(memory::writer_distance_bytes) std::atomic<slot_ref> newest;
  alignas(memory::writer_distance_bytes) std::atomic<std::uint32_t> sleep;
  alignas(memory::writer_distance_bytes) std::array<std::atomic<std::uint32_t>, slot_count> writers;
  alignas(memory::writer_distance_bytes) std::array<slot, slot_count> slots;
  std::array<std::array<std::byte, slot_payload_bytes>, slot_count> payloads;
};

class inbox_writer {
public:
  /// `id` is what the reader knows this writer by. It is not 0.
  inbox_writer(inbox& shared, std::uint32_t id) : inbox_(&shared), id_(id) {}

  // A frame takes these two steps.

  /// Returns 0 if the inbox is full.
  slot_ref claim() const;

  /// Returns how much of `payload`, from `offset` on, the frame holds.
  std::size_t publish(slot_ref claimed, std::uint32_t number, const frame_header& header,
                      const memory::buffer& payload, std::size_t offset) const;

  /// To follow each frame. If the reader sleeps, calls `ring`, which says whether it has worked.
  template <class Ring>
  bool wake_reader(Ring ring) const {
    std::uint32_t sleep = inbox_->sleep;
    if (sleep == 0 || !ring()) return false;
    inbox_->sleep.compare_exchange_strong(sleep, 0);
    return true;
  }

  /// False while that frame, or a later one of this writer's, is in the slot.
  bool has_read(slot_ref written) const { return inbox_->writers[written - 1U] != id_; }

private:
  inbox* inbox_;
  std::uint32_t id_;
};

class inbox_reader {
public:
  /// One writer's frames that have been collected, in order.
  struct backlog {
    bool empty() const { return first == 0; }

    slot_ref first = 0;
    slot_ref last = 0;
  };

  struct frame {
    std::uint32_t number;
    const frame_header& header;
    std::span<const std::byte> payload;
  };

  explicit inbox_reader(inbox& shared) : inbox_(&shared) {}

  /// It is not 0 while there are frames to collect.
  const std::atomic<slot_ref>& newest() const { return inbox_->newest; }

  /// Adds each new frame to `backlog_of(writer)`, or drops it if that is null.
  template <class BacklogOf>
  void collect(BacklogOf backlog_of) {
    for (slot_ref next = take_stack(); next != 0;) {
      const slot_ref taken = std::exchange(next, std::exchange(later_[next - 1U], 0));
      backlog* frames = backlog_of(inbox_->writers[taken - 1U].load(std::memory_order_relaxed));
      if (frames == nullptr) {
        free(taken);
        continue;
      }
      (frames->empty() ? frames->first : later_[frames->last - 1U]) = taken;
      frames->last = taken;
      ++collected_;
    }
  }

  frame front(const backlog& frames) const;
  void pop(backlog& frames);

  /// Frees the slots of a writer that will write no more, and whose frames have all been popped.
  void forget(std::uint32_t writer);

  /// False while more than half of the slots wait in backlogs.
  bool has_room() const { return collected_ <= slot_count / 2; }

  /// Asks the next writer to ring. The caller fences, then looks for frames again.
  void sleep(bool asleep) {
    inbox_->sleep.store(asleep ? sleeps_ += 2 : 0, std::memory_order_relaxed);
  }

private:
  /// Chains the stack's slots through `later_`, and returns the oldest.
  slot_ref take_stack();
  void free(slot_ref taken) { inbox_->writers[taken - 1U].store(0, std::memory_order_release); }

  inbox* inbox_;
  std::array<slot_ref, slot_count> later_{};
  std::size_t collected_ = 0;
  std::uint32_t sleeps_ = 1; ///< Odd, and so never 0.
};

} // namespace herald::transport::shm
