#pragma once

#include <functional>

#include "transport/verbs/queue_pair.hpp"

namespace herald::transport::verbs {

/// The queue pair that carries a link's frames, each as one send.
///
/// A send holds a frame's header and then its payload. Its immediate value acknowledges: it counts
/// the frames that its sender has delivered, modulo 2^32. A sender stays within the receiver's
/// window of unacknowledged frames, so that it cannot use up the receive queue that all peers
/// share.
///
/// An empty send only acknowledges, or if it is solicited is a wake-up. That is the only send that
/// raises a completion event at a peer which is busy outside Herald.
///
/// Each frame is kept until its send completes, so that it can take another way if that fails.
class message_queue_pair final : public queue_pair {
public:
  message_queue_pair(rail& home, peer_id peer, const port_address& to);
  message_queue_pair(const message_queue_pair&) = delete;
  message_queue_pair& operator=(const message_queue_pair&) = delete;
  ~message_queue_pair() override;

  post_result write(const frame_header& header, const memory::buffer& payload, std::size_t offset);

  /// Notes that the last frame was urgent.
  void note_urgent() { urgent_until_ = written_; }

  bool is_window_full() const { return written_ - acknowledged_ >= their_window_; }

  /// Returns false if a `wake_peer` was due already.
  bool schedule_wakeup() { return !std::exchange(is_wakeup_due_, true); }

  /// Sends a wake-up, if the peer has not acknowledged the urgent frames or, with `for_room`, its
  /// window is full. Returns false if one may still be needed.
  bool wake_peer(bool for_room);

  /// True if one waits for room in the send queue.
  bool owes_acknowledgement() const {
    return delivered_ - told_ >= own_window_ / 2 && !has_failed();
  }

  std::uint32_t mute() override {
    is_muted_ = true;
    return delivered_;
  }

  bool keeps_frames() const { return first_kept_ != written_; }

  /// Gives the frames that follow the first `count`. Throws `broken_protocol` if it lacks any.
  void for_each_frame_from(std::uint32_t count,
                           const std::function<void(std::span<const std::byte>)>& visit);

private:
  struct kept_frame {
    std::uint64_t request;
    std::size_t bytes;
    std::byte* buffer; ///< Borrowed from the rail, or null if the frame is `inlined`.
    std::array<std::byte, most_inline_bytes> inlined;
  };

  kept_frame& kept(std::uint32_t number) { return kept_[number & (kept_.size() - 1)]; }
  [[gnu::noinline]] void grow_kept();
  void forget_first_kept();
  void acknowledge();

  bool receive(const ibv_wc& done, std::span<const std::byte> contents) override;
  void on_success(std::uint64_t last) override;
  bool may_borrow() const;
  void send_frame(const frame_header& header, const memory::buffer& payload, std::size_t offset,
                  std::size_t bytes, std::byte* buffer, bool awaited);
  std::uint64_t send(ibv_sge* entry, unsigned flags, bool awaited);

  const peer_id peer_;
  const std::size_t frame_bytes_; ///< The most that the buffers on both sides hold.
  const std::size_t inline_bytes_;
  const std::size_t max_borrowed_;
  const std::uint32_t their_window_;
  const std::uint32_t own_window_;
  std::vector<kept_frame> kept_; ///< A ring of a power of two, from `first_kept_` to `written_`.
  std::size_t borrowed_ = 0;
  std::size_t times_borrowed_ = 0;
  std::uint32_t first_kept_ = 0;
  std::uint32_t written_ = 0;
  std::uint32_t delivered_ = 0;
  std::uint32_t told_ = 0; ///< The last `delivered_` that the peer was sent.
  std::uint32_t acknowledged_ = 0;
  std::uint32_t urgent_until_ = 0;
  std::optional<std::uint32_t> woken_for_room_at_; ///< What was `acknowledged_` then.
  bool is_wakeup_due_ = false;
  bool is_garbled_ = false;
  bool is_muted_ = false;
};

} // namespace herald::transport::verbs
