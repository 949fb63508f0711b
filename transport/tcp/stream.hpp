#pragma once

// Frames on a TCP connection. Each is a prefix and then its payload, with no padding.

#include <optional>
#include <vector>

#include "transport/tcp/connection.hpp"
#include "transport/tcp/transport_context.hpp"

namespace herald::transport::tcp {

/// In the host's byte order, which the handshake has checked.
struct prefix {
  enum class kind : std::uint32_t {
    frame,
    goodbye, ///< The last thing that a side sends, if it closes in good order.
    pause,   ///< The same, if the link is only idle. The other side answers with its own.
  };

  frame_header header;
  std::uint32_t bytes;
  kind what;
};
static_assert(sizeof(prefix) == 32);

/// What the kernel does not take of a frame has to be copied, so frames are kept to this size.
inline constexpr std::size_t max_frame_bytes = 256 << 10;

inline constexpr const char* silent_host = "its host has been silent for HERALD_PEER_TIMEOUT";

/// The sending half. Small frames gather in a buffer until `flush`. A large one goes at once from
/// its owner's memory, in one write with whatever has gathered. TLS takes one copy more.
class stream_writer {
public:
  stream_writer(transport_context& context, const connection& link)
      : context_(context), fd_(link.fd()), tls_(link.tls.get()) {}

  post_result write(const frame_header& header, const memory::buffer& payload, std::size_t offset);
  void end_with(prefix::kind last) { append({{}, 0, last}); }

  /// Gives the kernel what it will take.
  void flush() {
    if (!empty()) send({});
  }

  bool empty() const { return buffer_.empty() && unencrypted_.empty(); }

  /// True if the kernel had no room. No frame is taken until a `flush` gets through.
  bool blocked() const { return blocked_; }

  /// Why writing failed, or 0. What has come may still be read.
  int error() const { return error_; }

  void trim() {
    if (!empty()) return;
    buffer_.shrink_to_fit();
    unencrypted_.shrink_to_fit();
  }

private:
  std::vector<std::byte>& gathered() { return tls_ != nullptr ? unencrypted_ : buffer_; }
  void append(const prefix& start);
  void send(std::span<const std::byte> more);

  transport_context& context_;
  int fd_;
  tls_session* tls_;
  std::vector<std::byte> unencrypted_;
  std::vector<std::byte> buffer_; ///< What goes to the socket.
  std::size_t sent_ = 0;          ///< Of the buffer.
  bool blocked_ = false;
  int error_ = 0;
};

/// The receiving half. Small frames come in batches through scratch memory that all links share, so
/// an idle link holds none. The rest of a large one is read straight into its destination.
class stream_reader {
public:
  /// Enough for hundreds of small frames, and little to copy before a large one.
  using scratch = std::array<std::byte, 16 << 10>;

  stream_reader(transport_context& context, const connection& link, peer_id from)
      : context_(context), fd_(link.fd()), tls_(link.tls.get()), from_(from) {}

  /// Reads once, and delivers what it can. Returns how many pieces that was.
  std::size_t read(scratch& space);

  /// True if the host has refused a piece, which the next `read` offers again.
  bool stalled() const { return stalled_; }

  /// True if a `read` is due, though the socket may have nothing.
  bool has_leftovers() const {
    return stalled_ || (tls_ != nullptr && !ending_ && (tls_->has_more() || tls_->trouble()));
  }

  /// Set once nothing more will come, and all that did has been delivered.
  const std::optional<departure>& ending() const { return ending_; }
  bool has_paused() const { return has_paused_; }

private:
  using bytes = std::span<const std::byte>;

  std::size_t receive(std::span<std::byte> destination, std::span<std::byte> room);
  std::size_t decrypt(std::span<std::byte> destination, std::span<std::byte> room);
  void end_with_error(int error);
  std::size_t deliver(bytes input);
  bool deliver_piece(bytes piece);
  void end_with(const prefix& last);

  transport_context& context_;
  int fd_;
  tls_session* tls_;
  peer_id from_;
  frame_header header_{};
  std::size_t left_ = 0;        ///< Of the current frame's payload.
  bytes landed_;                ///< Read into its destination, and not yet delivered.
  std::vector<std::byte> rest_; ///< Read, and either refused or not yet a whole small frame.
  bool stalled_ = false;
  bool has_paused_ = false;
  std::optional<departure> ending_;
};

} // namespace herald::transport::tcp
