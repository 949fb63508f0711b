#include "transport/shm/inbox.hpp"

#include <algorithm>
#include <stdexcept>

namespace herald::transport::shm {

/// The lowest goes first, so that writers touch few of the pages.
slot_ref inbox_writer::claim() const {
  for (slot_ref index = 0; index < slot_count; ++index) {
    std::atomic<std::uint32_t>& writer = inbox_->writers[index];
    std::uint32_t seen = writer.load(std::memory_order_relaxed);
    if (seen == 0 && writer.compare_exchange_strong(seen, id_)) return index + 1;
  }
  return 0;
}

std::size_t inbox_writer::publish(slot_ref claimed, std::uint32_t number,
                                  const frame_header& header, const memory::buffer& payload,
                                  std::size_t offset) const {
  const std::size_t bytes = std::min(payload.size - offset, slot_payload_bytes);
  inbox::slot& target = inbox_->slots[claimed - 1U];
  if (bytes != 0) payload.read(offset, inbox_->payload_of(claimed - 1U, bytes), bytes);
  target.bytes = static_cast<std::uint16_t>(bytes);
  target.number = number;
  assign(target.header, header);
  slot_ref top = inbox_->newest.load(std::memory_order_relaxed);
  do {
    target.older = top;
  } while (!inbox_->newest.compare_exchange_weak(top, claimed));
  return bytes;
}

slot_ref inbox_reader::take_stack() {
  if (inbox_->newest.load(std::memory_order_relaxed) == 0) return 0;
  slot_ref oldest = 0;
  std::size_t count = 0;
  for (slot_ref next = inbox_->newest.exchange(0); next != 0;
       next = inbox_->slots[next - 1U].older) {
    if (next > slot_count || ++count > slot_count ||
        inbox_->slots[next - 1U].bytes > slot_payload_bytes)
      throw std::runtime_error("the shared-memory inbox is corrupt");
    later_[next - 1U] = std::exchange(oldest, next);
  }
  return oldest;
}

inbox_reader::frame inbox_reader::front(const backlog& frames) const {
  const inbox::slot& source = inbox_->slots[frames.first - 1U];
  return {source.number,
          source.header,
          {inbox_->payload_of(frames.first - 1U, source.bytes), source.bytes}};
}

void inbox_reader::pop(backlog& frames) {
  free(std::exchange(frames.first, later_[frames.first - 1U]));
  --collected_;
}

void inbox_reader::forget(std::uint32_t writer) {
  for (slot_ref index = 0; index < slot_count; ++index) {
    if (inbox_->writers[index].load(std::memory_order_relaxed) == writer) free(index + 1);
  }
}

} // namespace herald::transport::shm
