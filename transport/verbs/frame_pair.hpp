#pragma once

#include <deque>

#include "transport/verbs/queue_pair.hpp"

namespace herald::transport::verbs {

/// The queue pair that carries a link's frames, each as one send.
///
/// A send holds a frame's header and then its payload. Its immediate value counts the frames that
/// its sender has been delivered, modulo 2^32. An empty send is a nudge: the only kind that wakes a
/// peer which is busy outside Herald.
class frame_pair final : public queue_pair {
public:
  frame_pair(rail& home, peer_id peer, const port_address& to);
  frame_pair(const frame_pair&) = delete;
  frame_pair& operator=(const frame_pair&) = delete;
  ~frame_pair();

  post_result write(const frame_header& header, const memory::buffer& payload, std::size_t offset);

  /// Notes that the last frame was urgent. Returns false if a `chase` was due already.
  bool note_urgent() {
    urgent_until_ = written_;
    return !std::exchange(is_chased_, true);
  }

  /// Nudges the peer, unless it is known to have had the urgent frames. Returns false if that has
  /// to wait for room.
  bool chase();

  /// Drops all that comes from now on.
  void mute() { is_muted_ = true; }

private:
  struct loan {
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
  std::uint64_t send(std::span<ibv_sge> parts, unsigned flags, bool awaited);

  const peer_id peer_;
  const std::size_t frame_bytes_; ///< The most that the buffers on both sides hold.
  const std::size_t inline_bytes_;
  const std::size_t max_loans_;
  std::deque<loan> loans_;
  std::size_t loans_made_ = 0;
  std::uint32_t written_ = 0;
  std::uint32_t delivered_ = 0;
  std::uint32_t acknowledged_ = 0;
  std::uint32_t urgent_until_ = 0;
  bool is_chased_ = false;
  bool is_muted_ = false;
};

} // namespace herald::transport::verbs
