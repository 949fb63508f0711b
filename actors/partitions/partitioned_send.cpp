#include "actors/partitions/partitioned_send.hpp"

namespace herald::actors {

void partitioned_send::reset() {
  ready_.clear();
  announced_ = taken_ = 0;
}

void partitioned_send::greet(std::uint32_t number) {
  greeting_ = {number, partition_bytes_, what_.data.size};
  what_.team.aim(hello_, what_.rank, what_.tag, channel::partitions);
}

/// Returns false if the actor will be woken when there is some, or if none is left.
bool partitioned_send::find_work() {
  while (!asleep_ && taken_ >= announced_ && announced_ < what_.partitions) {
    std::uint64_t none = 0;
    asleep_ = news_.compare_exchange_strong(none, wants_waking);
    if (!asleep_) announced_ += news_.exchange(0) & ~wants_waking;
    if (partition_bytes_ == 0) taken_ = announced_; // The greeting has said all there is to say.
  }
  return taken_ < announced_;
}

operation* partitioned_send::next() {
  if (!has_room() || !find_work()) return nullptr;
  const auto [first, count] =
      ready_.take(std::max<std::size_t>(max_piece_bytes / partition_bytes_, 1));
  taken_ += count;
  operation& piece = take_piece();
  piece.kind = action::send_synchronous;
  piece.data = slice(first * partition_bytes_, count * partition_bytes_);
  what_.team.aim(piece, what_.rank, bits_of_piece(first), channel::partitions);
  return &piece;
}

void partitioned_send::on_done(operation& done) {
  if (&done == &hello_) return; // If the peer is out of reach, the pieces will tell.
  note_result(done);
  give_back(done);
}

bool partitioned_send::round_is_over() const {
  return announced_ == what_.partitions && taken_ == announced_ && in_flight() == 0;
}

} // namespace herald::actors
