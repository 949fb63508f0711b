#pragma once

#include "transport/shm/link_set.hpp"

namespace herald::transport::shm {

/// The shm transport's writing half. It chooses each frame's way, gives rings to the busiest links,
/// and wakes their readers.
class sender {
public:
  sender(link_set& links, const options& settings);

  void open(host& owner);

  // These do what the transport's operations of the same names promise. `arm` needs a fence.
  [[gnu::noinline, gnu::flatten]] post_result post(peer_id peer, const frame_header& header,
                                                   const memory::buffer& payload,
                                                   std::size_t offset, urgency level);
  void wake_peers(bool for_room);
  void arm(bool armed);

  /// Takes a record that the peer's receiver has sent. Returns false if it is no such.
  bool take(link& with, link_set::incoming& got);

  void forget(link& to);

private:
  /// Follows each frame that has been written to a ring.
  static reader_state announce(outbound& out, urgency level) {
    out.blocked = out.owes_room = false;
    if (level == urgency::urgent) {
      out.urgent_until = out.ring->end.frames_written();
      out.owes_answer = true;
    }
    return out.ring->end.take_reader_state();
  }

  [[gnu::noinline]] post_result post_part(peer_id peer, const frame_header& header,
                                          const memory::buffer& payload, std::size_t offset,
                                          urgency level);
  [[gnu::noinline]] post_result wake_or_post_again(link& to, reader_state reader,
                                                   const frame_header& header,
                                                   const memory::buffer& payload, urgency level);
  [[gnu::noinline]] post_result post_without_ring(link& to, const frame_header& header,
                                                  const memory::buffer& payload, std::size_t offset,
                                                  urgency level);
  bool wake(link& to, reader_state reader);
  void block(outbound& out);
  void note_owing(link& to);

  // Rings.
  void note_traffic(link& to, std::size_t bytes, std::size_t message_bytes);
  [[gnu::noinline]] void offer_ring(link& to, bool wants_width);
  [[gnu::noinline]] void start_offered_ring(link& to);
  void evict(link& to);
  void leave_ring(link& to);
  void on_ring_closed(link& to, std::uint32_t serial);
  void settle_accounts(outbound& out);

  // Blocks.
  [[gnu::noinline]] void offer_blocks(link& to);
  bool take_blocks(link& with, const memory::descriptor& file);
  static bool start_own_blocks(link& with);

  link_set& links_;
  host* host_ = nullptr;
  const bool has_ring_for_each_rank_;
  const std::size_t wide_arena_bytes_;
  bool armed_ = false;
  ring_budget<link> rings_;
  ring_budget<link> wide_rings_;
  std::size_t areas_left_;   ///< For block pools.
  std::vector<link*> owing_; ///< Those that may have to wake a peer for its inbox.
  memory::counter frames_by_socket_;
  memory::counter frames_by_inbox_;
  memory::counter rings_left_;
};

} // namespace herald::transport::shm
