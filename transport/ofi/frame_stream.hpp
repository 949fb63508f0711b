#pragma once

#include <map>

#include "transport/ofi/transport_context.hpp"

namespace herald::transport::ofi {

/// What begins each message, in the host's byte order. Alone, it is a probe. Otherwise frames
/// follow, each as its payload's size in 64 bits, its header, and its payload padded to 8 bytes.
struct message_prefix {
  std::uint32_t token;  ///< Its receiver's name for the link, which is random.
  std::uint32_t number; ///< Providers may complete receives in any order.
};

/// A link's frames each way, as numbered messages. Counts are of messages, modulo 2^32.
///
/// A frame leaves at once, unless it follows another with no poll between them. Those are held
/// until the next poll, and share a message.
class frame_stream {
public:
  frame_stream(transport_context& context, peer_id peer);
  frame_stream(const frame_stream&) = delete;
  frame_stream& operator=(const frame_stream&) = delete;
  ~frame_stream();

  std::uint32_t token() const { return token_; }

  // Sending. These throw `std::runtime_error` if the provider refuses for good.

  void connect(fi_addr_t address, std::uint32_t their_token) {
    address_ = address;
    their_token_ = their_token;
  }

  /// Returns false if that is to be tried again.
  bool send_probe();

  post_result write(const frame_header& header, const memory::buffer& payload, std::size_t offset,
                    urgency level);

  bool holds_frames() const { return held_ != nullptr; }

  /// Sends those, if the provider has room.
  void flush();

  /// For the completion of each message that has taken a buffer.
  void on_sent() { --borrowed_; }

  /// Those that are held count too.
  std::uint32_t written() const { return sent_ + (holds_frames() ? 1 : 0); }

  // Receiving.

  /// Takes what has followed a prefix. Returns false if the host has refused a frame, and the same
  /// message then has to come again.
  bool receive(std::uint32_t number, std::span<const std::byte> frames);

  bool has_got_probe() const { return has_got_probe_; }
  std::uint32_t delivered() const { return delivered_; }

  /// Drops all frames that come from now on.
  void mute() { is_muted_ = true; }

private:
  message_buffer* borrow();
  bool send(message_buffer* buffer, std::byte* first, std::size_t bytes);
  bool deliver(std::span<const std::byte> frames);

  transport_context& context_;
  const peer_id peer_;
  std::uint32_t token_;
  fi_addr_t address_ = FI_ADDR_NOTAVAIL;
  std::uint32_t their_token_ = 0;
  std::uint32_t sent_ = 0;
  std::size_t borrowed_ = 0;
  message_buffer* held_ = nullptr;
  std::size_t held_bytes_ = 0;
  std::uint64_t written_at_ = 0; ///< The context's `polls` then.

  std::uint32_t delivered_ = 0;
  std::size_t delivered_bytes_ = 0; ///< Of the next message.
  std::map<std::uint32_t, std::vector<std::byte>> early_;
  bool has_got_probe_ = false;
  bool is_muted_ = false;
};

} // namespace herald::transport::ofi
