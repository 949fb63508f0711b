#include "transport/ofi/frame_reader.hpp"

#include <sodium.h>

namespace herald::transport::ofi {

frame_reader::frame_reader(host& home, directory& readers, peer_id peer)
    : home_(home), readers_(readers), peer_(peer), token_(randombytes_random()) {
  while (!readers.emplace(token_, this).second) ++token_;
}

/// The rest of a message that is malformed is dropped.
bool frame_reader::deliver(std::span<const std::byte> frames) {
  while (!is_muted_ && delivered_bytes_ + sizeof(frame_start) <= frames.size()) {
    const auto& start = *reinterpret_cast<const frame_start*>(&frames[delivered_bytes_]);
    const auto rest = frames.subspan(delivered_bytes_ + sizeof start);
    if (start.payload_bytes > rest.size()) break;
    if (!home_.deliver(peer_, start.header, rest.first(start.payload_bytes))) return false;
    delivered_bytes_ += length_of_frame(start.payload_bytes);
  }
  delivered_bytes_ = 0;
  ++delivered_;
  return true;
}

bool frame_reader::receive(std::uint32_t number, std::span<const std::byte> frames) {
  if (frames.empty()) [[unlikely]]
    return has_got_probe_ = true;
  const auto ahead = static_cast<std::int32_t>(number - delivered_);
  if (ahead == 0 && !deliver(frames)) return false;
  if (ahead > 0) early_.try_emplace(number, frames.begin(), frames.end());
  for (auto next = early_.find(delivered_); next != early_.end(); next = early_.find(delivered_)) {
    if (!deliver(next->second)) return false;
    early_.erase(next);
  }
  return true;
}

} // namespace herald::transport::ofi
