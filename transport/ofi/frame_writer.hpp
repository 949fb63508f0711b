#pragma once

#include "transport/ofi/message_format.hpp"
#include "transport/ofi/transport_context.hpp"

namespace herald::transport::ofi {

/// Sends a link's frames as numbered messages. Counts are of messages, modulo 2^32.
///
/// A frame leaves at once, unless it follows another with no poll between them. Those are held
/// until the next poll, and share a message. Whatever sends throws `std::runtime_error` if the
/// provider refuses for good.
class frame_writer {
public:
  frame_writer(transport_context& context, peer_id peer) : context_(context), peer_(peer) {}
  frame_writer(const frame_writer&) = delete;
  frame_writer& operator=(const frame_writer&) = delete;
  ~frame_writer();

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

private:
  message_buffer* borrow();
  bool send(message_buffer* buffer, std::byte* first, std::size_t bytes);

  transport_context& context_;
  const peer_id peer_;
  fi_addr_t address_ = FI_ADDR_NOTAVAIL;
  std::uint32_t their_token_ = 0;
  std::uint32_t sent_ = 0;
  std::size_t borrowed_ = 0;
  message_buffer* held_ = nullptr;
  std::size_t held_bytes_ = 0;
  std::uint64_t written_at_ = 0; ///< The context's `polls` then.
};

} // namespace herald::transport::ofi
