#pragma once

#include "transport/verbs/buffers.hpp"

namespace herald::transport::verbs {

/// The shared receive queue of a rail. Its memory is the same for any number of peers.
///
/// Spent buffers go back together, once they are a quarter of all. If nobody polls, the adapter
/// raises an event when only a quarter is left. If none is left, it has senders try again.
class receive_queue {
public:
  receive_queue(ibv_pd* domain, slab& memory, unsigned depth);

  static bool made(const ibv_wc& done) { return (done.wr_id & mark) != 0; }

  ibv_srq* get() const { return queue_.get(); }
  unsigned depth() const { return static_cast<unsigned>(slots_.size()); }

  std::span<const std::byte> contents_of(const ibv_wc& done) const {
    return {reinterpret_cast<const std::byte*>(slots_[done.wr_id ^ mark].entry.addr),
            done.byte_len};
  }

  /// Takes a buffer back. Returns true if it is time to `refill`.
  bool recycle(const ibv_wc& done) {
    ibv_recv_wr& request = slots_[done.wr_id ^ mark].request;
    request.next = std::exchange(spent_, &request);
    return ++spent_count_ >= depth() / 4;
  }

  /// With `has_rung`, it also asks for that event again. Returns false if the device refuses.
  bool refill(bool has_rung);

  /// False if the device cannot raise that event.
  bool is_level_watched() const { return is_level_watched_; }

private:
  /// A failed completion has no opcode, so the id has to say what it is for.
  static constexpr std::uint64_t mark = std::uint64_t{1} << 63;

  struct slot {
    ibv_recv_wr request;
    ibv_sge entry;
  };

  int post_spent(bool watches_level);

  owned<ibv_srq> queue_;
  std::vector<slot> slots_;
  ibv_recv_wr* spent_ = nullptr;
  unsigned spent_count_ = 0;
  bool is_level_watched_ = false;
};

} // namespace herald::transport::verbs
