#include "actors/protocols/partitioned/partitioned_transfer.hpp"

namespace herald::actors {

partitioned_transfer::partitioned_transfer(description what)
    : what_(std::move(what)),
      partition_bytes_(what_.partitions != 0 ? what_.data.size / what_.partitions : 0) {
  hello_.data = memory::buffer::of(&greeting_, sizeof greeting_);
  summary_.data = what_.data;
  summary_.source = what_.rank;
  summary_.bits = what_.tag;
}

memory::buffer partitioned_transfer::slice(std::size_t offset, std::size_t bytes) const {
  memory::buffer part = what_.data;
  part.size = bytes;
  const std::size_t distance =
      part.contiguous() || offset == 0
          ? offset
          : offset / part.shape->size() * static_cast<std::size_t>(part.shape->extent());
  part.base = memory::displaced(part.base, static_cast<std::ptrdiff_t>(distance));
  return part;
}

operation& partitioned_transfer::take_piece() {
  if (spare_.empty()) return pieces_.emplace_back();
  operation& piece = *spare_.back();
  spare_.pop_back();
  return piece;
}

void partitioned_transfer::note_result(const operation& done) {
  if (summary_.result != outcome::success) return;
  summary_.result = done.result;
  summary_.failure = done.failure;
}

} // namespace herald::actors
