#pragma once

#include <deque>
#include <vector>

#include "actors/network/messages.hpp"

namespace herald::actors {

/// Copies of the frames that have come for a protocol whose turn stays taken. They leave their
/// link, so that the frames behind them can reach other protocols.
class deferred_frames {
public:
  bool empty() const { return frames_.empty(); }

  /// Returns false if there are too many. The frame then has to wait on its link.
  bool add(peer_id from, const transport::frame_header& header,
           std::span<const std::byte> payload) {
    if (bytes_ >= max_bytes) return false;
    frames_.push_back({from, header, {payload.begin(), payload.end()}});
    bytes_ += sizeof(frame) + payload.size();
    return true;
  }

  bool has_one_from(peer_id peer) const {
    return std::ranges::find(frames_, peer, &frame::from) != frames_.end();
  }

  /// Offers the frames in order, until `deliver` refuses one. Returns how many it has taken.
  template <class Deliver>
  std::size_t offer(Deliver deliver) {
    std::size_t count = 0;
    for (; !frames_.empty(); frames_.pop_front(), ++count) {
      const frame& next = frames_.front();
      if (!deliver(frame_arrived{next.from, &next.header, next.payload})) break;
      bytes_ -= sizeof(frame) + next.payload.size();
    }
    return count;
  }

private:
  /// Flow control stops a sender soon after this, since the protocol grants no credit meanwhile.
  static constexpr std::size_t max_bytes = 16 << 20;

  struct frame {
    peer_id from;
    transport::frame_header header;
    std::vector<std::byte> payload;
  };

  std::deque<frame> frames_;
  std::size_t bytes_ = 0;
};

} // namespace herald::actors
