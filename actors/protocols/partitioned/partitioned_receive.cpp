#include "actors/protocols/partitioned/partitioned_receive.hpp"

#include <utility>

namespace herald::actors {

partitioned_receive::partitioned_receive(description what)
    : partitioned_transfer(std::move(what)), filled_(what_.partitions) {
  summary_.kind = hello_.kind = action::receive;
}

void partitioned_receive::reset() {
  for (std::atomic<std::size_t>& each : filled_) each.store(0, std::memory_order_relaxed);
  claimed_bytes_ = 0;
  claimed_any_ = false;
}

void partitioned_receive::greet(std::uint32_t /*number*/) {
  what_.comm.expect(hello_, what_.rank, what_.tag, 0, subcontext::partitions);
}

/// A buffer that is too small is no reason to stop: the sender's round must end, too.
bool partitioned_receive::expects_more() const {
  return summary_.failure == nullptr && summary_.result != outcome::revoked &&
         (claimed_any_ ? claimed_bytes_ < greeting_.total_bytes
                       : hello_.result == outcome::success);
}

bool partitioned_receive::round_is_over() const {
  return greeted_ && !expects_more() && in_flight() == 0;
}

operation* partitioned_receive::next() {
  if (!greeted_) return nullptr;
  note_result(hello_);
  summary_.size = greeting_.total_bytes;
  if (claimed_ != nullptr) return std::exchange(claimed_, nullptr);
  if (claiming_ || !expects_more() || !has_room()) return nullptr;
  claiming_ = true;
  operation& claim = take_piece();
  claim.kind = action::claim;
  claim.data = {};
  what_.comm.expect(claim, what_.rank, bits_of_piece(0), partition_mask, subcontext::partitions);
  return &claim;
}

std::size_t partitioned_receive::offset_of(const operation& piece) const {
  return std::min((piece.bits & partition_mask) * greeting_.partition_bytes, what_.data.size);
}

/// A piece that starts within an element of this side's layout comes by way of memory of its own.
void partitioned_receive::aim_at_buffer(operation& claim) const {
  const memory::buffer& all = what_.data;
  const std::size_t offset = offset_of(claim);
  claim.kind = action::receive_claimed;
  claim.fits_message = !all.contiguous() && offset != 0 && offset % all.shape->size() != 0;
  if (!claim.fits_message) claim.data = slice(offset, std::min(claim.size, all.size - offset));
}

void partitioned_receive::on_done(operation& done) {
  if (&done == &hello_) {
    greeted_ = true;
    return;
  }
  // What ends the round matters most.
  if (done.failure != nullptr || done.result == outcome::revoked)
    summary_.result = outcome::success;
  note_result(done);
  if (done.kind == action::claim) {
    claiming_ = false;
    if (done.result != outcome::success) return give_back(done);
    claimed_bytes_ += done.size;
    claimed_any_ = true;
    aim_at_buffer(done);
    claimed_ = &done;
    return;
  }
  const std::size_t offset = offset_of(done);
  const std::size_t bytes = std::min(done.bytes_received(), what_.data.size - offset);
  if (std::exchange(done.fits_message, false)) {
    const std::unique_ptr<std::byte[]> staged(done.data.base);
    if (done.result == outcome::success) what_.data.write(offset, staged.get(), bytes);
    if (bytes < done.size && summary_.result == outcome::success)
      summary_.result = outcome::truncated;
  }
  give_back(done);
  if (done.result == outcome::success && !round_is_over()) count_arrival(offset, bytes);
}

void partitioned_receive::count_arrival(std::size_t offset, std::size_t bytes) {
  for (const std::size_t end = offset + bytes; offset < end;) {
    const std::size_t part = std::min(end - offset, partition_bytes_ - offset % partition_bytes_);
    std::atomic<std::size_t>& filled = filled_[offset / partition_bytes_];
    filled.store(filled.load(std::memory_order_relaxed) + part, std::memory_order_release);
    offset += part;
  }
}

} // namespace herald::actors
