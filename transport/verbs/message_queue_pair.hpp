#pragma once

#include "transport/verbs/frame_carrier.hpp"
#include "transport/verbs/reliable_queue_pair.hpp"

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
class message_queue_pair final : public reliable_queue_pair, private frame_carrier {
public:
  message_queue_pair(rail& home, peer_id peer, const port_address& to);
  message_queue_pair(const message_queue_pair&) = delete;
  message_queue_pair& operator=(const message_queue_pair&) = delete;
  ~message_queue_pair() override;

  frame_carrier* frames() override { return this; }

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

  post_result write(const frame_header& header, const memory::buffer& payload,
                    std::size_t offset) override;
  progress sending() const override { return {written_, acknowledged_, is_window_full()}; }
  bool send_wakeup() override;
  bool keeps_frames() const override { return first_kept_ != written_; }
  bool finish_sending() override;
  void for_each_frame_from(std::uint32_t count, const frame_visitor& visit) override;

  /// An acknowledgement does.
  bool awaits_room() const override {
    return delivered_ - told_ >= own_window_ / 2 && !has_failed();
  }

  std::uint32_t mute() override {
    is_muted_ = true;
    return delivered_;
  }

  /// An adapter may complete a receive after that, and not every one reports the last.
  clock::duration time_to_halt() const override { return std::chrono::milliseconds(10); }

  bool is_window_full() const { return written_ - acknowledged_ >= their_window_; }
  bool receive(const ibv_wc& done, std::span<const std::byte> contents) override;
  void on_success(std::uint64_t last) override;
  bool may_borrow() const;
  void send_frame(const frame_header& header, const memory::buffer& payload, std::size_t offset,
                  std::size_t bytes, std::byte* buffer, bool awaited);
  std::uint64_t send(ibv_sge* entry, unsigned flags, bool awaited);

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
  bool is_garbled_ = false;
  bool is_muted_ = false;
};

} // namespace herald::transport::verbs
