#include "actors/protocols/partitioned/partitioned_send.hpp"

#include <utility>

namespace herald::actors {

void partitioned_send::reset() {
  ready_.clear();
  announced_ = taken_ = 0;
  owes_empty_piece_ = what_.data.size == 0;
}

void partitioned_send::greet(std::uint32_t number) {
  greeting_ = {number, partition_bytes_, what_.data.size};
  what_.comm.aim(hello_, what_.rank, what_.tag, subcontext::partitions);
}

/// Returns false if the actor will be woken when there is some, or if none is left.
bool partitioned_send::find_work() {
  while (!asleep_ && taken_ >= announced_ && announced_ < what_.partitions) {
    std::uint64_t none = 0;
    asleep_ = news_.compare_exchange_strong(none, wants_waking);
    if (!asleep_) announced_ += news_.exchange(0) & ~wants_waking;
    if (partition_bytes_ == 0) taken_ = announced_;
  }
  return taken_ < announced_;
}

operation* partitioned_send::next() {
  if (!has_room()) return nullptr;
  if (find_work()) {
    const auto [first, count] =
        ready_.take(std::max<std::size_t>(max_piece_bytes / partition_bytes_, 1));
    return piece_of(first, count);
  }
  const bool all_ready = announced_ == what_.partitions;
  return all_ready && std::exchange(owes_empty_piece_, false) ? piece_of(0, 0) : nullptr;
}

operation* partitioned_send::piece_of(std::size_t first, std::size_t count) {
  taken_ += count;
  operation& piece = take_piece();
  piece.kind = action::send_synchronous;
  piece.data = slice(first * partition_bytes_, count * partition_bytes_);
  what_.comm.aim(piece, what_.rank, bits_of_piece(first), subcontext::partitions);
  return &piece;
}

void partitioned_send::on_done(operation& done) {
  if (&done == &hello_) return; // If the peer is out of reach, the pieces will tell.
  note_result(done);
  give_back(done);
}

bool partitioned_send::round_is_over() const {
  return announced_ == what_.partitions && taken_ == announced_ && !owes_empty_piece_ &&
         in_flight() == 0;
}

} // namespace herald::actors
