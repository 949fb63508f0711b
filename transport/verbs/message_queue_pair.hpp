#pragma once

#include <deque>

#include "transport/verbs/queue_pair.hpp"

namespace herald::transport::verbs {

/// The queue pair that carries a link's frames, each as one send.
///
/// A send holds a frame's header and then its payload. Its immediate value counts the frames that
/// its sender has been delivered, modulo 2^32. An empty send is a wake-up. It is the only send that
/// raises a completion event at a peer which is busy outside Herald.
class message_queue_pair final : public queue_pair {
public:
  message_queue_pair(rail& home, peer_id peer, const port_address& to);
  message_queue_pair(const message_queue_pair&) = delete;
  message_queue_pair& operator=(const message_queue_pair&) = delete;
  ~message_queue_pair();

  post_result write(const frame_header& header, const memory::buffer& payload, std::size_t offset);

  /// Notes that the last frame was urgent. Returns false if a `wake_peers` was due already.
  bool note_urgent() {
    urgent_until_ = written_;
    return !std::exchange(was_woken_, true);
  }

  /// Sends a wake-up, unless the peer has acknowledged the urgent frames. Returns false if that has
  /// to wait for room.
  bool wake_peers();

  /// Drops all that comes from now on.
  void mute() { is_muted_ = true; }

private:
  struct borrowed_buffer {
    std::uint64_t request;
    std::byte* buffer;
  };

  bool receive(const ibv_wc& done, std::span<const std::byte> contents) override;
  void on_success(std::uint64_t last) override;
  bool may_borrow() const;
  void send_inline(const frame_header& header, const memory::buffer& payload, std::size_t offset,
                   std::size_t bytes, bool awaited);
  void send_staged(const frame_header& header, const memory::buffer& payload, std::size_t offset,
                   std::size_t bytes);
  std::uint64_t send(ibv_sge* entry, unsigned flags, bool awaited);

  const peer_id peer_;
  const std::size_t frame_bytes_; ///< The most that the buffers on both sides hold.
  const std::size_t inline_bytes_;
  const std::size_t max_borrowed_;
  std::deque<borrowed_buffer> borrowed_;
  std::size_t times_borrowed_ = 0;
  std::uint32_t written_ = 0;
  std::uint32_t delivered_ = 0;
  std::uint32_t acknowledged_ = 0;
  std::uint32_t urgent_until_ = 0;
  bool was_woken_ = false;
  bool is_muted_ = false;
};

} // namespace herald::transport::verbs
