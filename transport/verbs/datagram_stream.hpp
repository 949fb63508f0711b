#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

namespace herald::transport::verbs {

/// What comes before a datagram's frame, in the host's byte order. It may also come alone.
struct datagram_header {
  std::uint32_t endpoint;     ///< Its receiver's. The stream leaves this to its owner.
  std::uint32_t number;       ///< Its frame's.
  std::uint32_t acknowledged; ///< How many frames its sender has delivered.

  /// Bit n says that frame `acknowledged` + n has come early. Bit 0 is `wants_answer`.
  std::uint32_t flags;

  static constexpr std::uint32_t wants_answer = 1;
};
static_assert(sizeof(datagram_header) == 16);

/// Makes a reliable, ordered stream of frames each way out of datagrams, which may be lost, doubled
/// or reordered. It knows no device and reads no clock. Counts are modulo 2^32.
///
/// Every datagram acknowledges, selectively. A frame is sent again once one that left well after it
/// has been acknowledged, as in TCP's RACK, and that halves the window. After a silence only the
/// first frame is, since the peer is more often computing than out of reach.
class datagram_stream {
public:
  using time_point = std::chrono::steady_clock::time_point;
  using frame = std::span<const std::byte>;

  static constexpr std::uint32_t most_in_flight = 32;

  struct outgoing {
    datagram_header header;
    frame contents;
    bool is_resent;
    bool wakes_peer;
  };

  explicit datagram_stream(std::uint32_t first_number = 0)
      : acknowledged_(first_number), delivered_(first_number) {}

  // Sending.

  std::uint32_t acknowledged() const { return acknowledged_; }
  std::uint32_t written() const { return acknowledged_ + static_cast<std::uint32_t>(kept_.size()); }
  bool is_window_full() const { return kept_.size() >= window_; }
  std::size_t kept_bytes() const { return kept_bytes_; }

  /// One that has not been acknowledged.
  frame kept(std::uint32_t number) const { return kept_.at(number - acknowledged_).contents; }

  /// Adds a frame that is not empty. With `hurries`, the peer acknowledges it at once.
  void append(std::vector<std::byte> contents, bool hurries, time_point now);

  /// Has the last datagram that is due wake the peer, or else an empty one.
  void wake_peer() { is_wakeup_due_ = true; }

  /// Offers `send` each datagram that is due, until that refuses one.
  void transmit(const std::function<bool(const outgoing&)>& send);
  bool has_datagrams_due() const { return is_answer_due_ || is_wakeup_due_ || due_frames_ != 0; }

  // Receiving.

  std::uint32_t delivered() const { return delivered_; }

  /// Takes a datagram, and offers `deliver` the frames that are next. If that refuses one, this
  /// returns false, and has to get the same datagram again.
  bool receive(const datagram_header& header, frame contents, time_point now,
               const std::function<bool(frame)>& deliver);

  // Time.

  static constexpr time_point never = time_point::max();

  /// When `on_time` is next needed.
  time_point deadline() const { return std::min(answer_at_, resend_at_); }
  void on_time(time_point now);

  /// Since when frames have waited with none acknowledged.
  time_point silent_since() const { return kept_.empty() ? never : heard_at_; }

  /// For a peer that is known to be running again, and so need not be spared.
  void resend_soon(time_point now);

private:
  struct kept_frame {
    std::vector<std::byte> contents;
    std::uint64_t sent_as = 0; ///< The value of `transmissions_` when it last left.
    bool wants_answer = false;
    bool is_due = true;
    bool is_held = false; ///< By the peer.
  };

  datagram_header header_for(std::uint32_t number, bool wants_answer) const;
  void take_acknowledgement(const datagram_header& header, time_point now);
  void make_due(kept_frame& which);

  std::vector<kept_frame> kept_;
  std::size_t kept_bytes_ = 0;
  std::uint32_t acknowledged_;
  std::uint32_t due_frames_ = 0;
  std::uint32_t unasked_ = 0; ///< The frames since the last that wanted an answer.
  std::uint32_t window_ = most_in_flight;
  std::uint32_t acknowledged_in_window_ = 0;
  std::uint64_t transmissions_ = 0;
  std::uint64_t halved_at_ = 0; ///< Losses of what had left by then count as one.
  unsigned silences_ = 0;
  time_point heard_at_;
  time_point resend_at_ = never;
  bool is_wakeup_due_ = false;

  std::uint32_t delivered_;
  std::map<std::uint32_t, std::vector<std::byte>> early_;
  time_point answer_at_ = never;
  bool is_answer_due_ = false;
};

} // namespace herald::transport::verbs
