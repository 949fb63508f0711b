// One rank's own reads and writes.

#include "api/mpi/files/file.hpp"
#include "api/mpi/files/transfer.hpp"

namespace herald::mpi::files {
namespace {

/// Reads pieces that lie close together with one call, gaps and all. Writes cannot do the like,
/// since writing a gap back could undo another process's write.
class sieve {
public:
  sieve(const storage& disk, cursor& place) : disk_(disk), place_(place) {}

  /// Returns how many bytes there were before the end of the file.
  std::size_t fill(std::span<std::byte> room) {
    std::size_t filled = 0;
    while (filled < room.size()) {
      const std::span<std::byte> part = room.subspan(filled, take_group(room.size() - filled));
      const std::size_t got = group_.size() == 1 ? disk_.read(group_[0].at, part) : sift(part);
      filled += got;
      if (got < part.size()) break;
    }
    return filled;
  }

private:
  /// Copying this much costs about as much as a system call.
  static constexpr std::size_t max_step_bytes = 8 << 10;

  /// This stays in the cache.
  static constexpr std::size_t max_window_bytes = 256 << 10;

  std::size_t take_group(std::size_t max_bytes) {
    const auto belongs = [&](const piece& next) {
      return next.at >= group_.back().end() && next.end() - group_.back().at <= max_step_bytes &&
             next.end() - group_.front().at <= max_window_bytes;
    };
    group_.clear();
    std::size_t bytes = 0;
    do {
      bytes += group_.emplace_back(place_.take(max_bytes - bytes)).bytes;
    } while (bytes < max_bytes && belongs(place_.front()));
    return bytes;
  }

  std::size_t sift(std::span<std::byte> out) {
    const std::size_t first = group_.front().at;
    window_.resize(group_.back().end() - first);
    const std::size_t end = first + disk_.read(first, window_);
    std::size_t got = 0;
    for (const piece& each : group_) {
      if (each.at >= end) break;
      const std::size_t bytes = std::min(each.bytes, end - each.at);
      memory::copy_bytes(&out[got], &window_[each.at - first], bytes);
      got += bytes;
    }
    return got;
  }

  const storage& disk_;
  cursor& place_;
  std::vector<piece> group_;
  std::vector<std::byte> window_;
};

void read_alone(const storage& disk, cursor& place, stream& data) {
  for (sieve source(disk, place); !place.done();) {
    const std::span<std::byte> room = data.room(std::min(place.left(), data.step()));
    const std::size_t got = source.fill(room);
    data.consume(got);
    if (got < room.size()) return;
  }
}

void write_alone(storage& disk, cursor& place, stream& data) {
  while (!place.done()) {
    for (auto batch = data.produce(std::min(place.left(), data.step())); !batch.empty();) {
      const piece next = place.take(batch.size());
      disk.write(next.at, batch.first(next.bytes));
      batch = batch.subspan(next.bytes);
    }
  }
}

} // namespace

void move_alone(file& target, transfer& job) {
  if (job.place.done()) return;
  const bool writes = job.way == direction::write;
  std::optional<storage::range_lock> lock;
  if (target.atomic) lock.emplace(*target.disk, job.place.reach(), writes);
  if (writes) return write_alone(*target.disk, job.place, job.data);
  read_alone(*target.disk, job.place, job.data);
}

} // namespace herald::mpi::files
