#pragma once

#include <map>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "transport/ofi/message_format.hpp"

namespace herald::transport::ofi {

/// Puts a link's messages back in order, and delivers their frames. Counts are of messages, modulo
/// 2^32.
class frame_reader {
public:
  /// The readers of all links, by their tokens.
  using directory = boost::unordered_flat_map<std::uint32_t, frame_reader*>;

  /// It is listed in `readers` for as long as it lives.
  frame_reader(host& home, directory& readers, peer_id peer);
  frame_reader(const frame_reader&) = delete;
  frame_reader& operator=(const frame_reader&) = delete;
  ~frame_reader() { readers_.erase(token_); }

  std::uint32_t token() const { return token_; }

  /// Takes what has followed a prefix, aligned to 8 bytes. Returns false if the host has refused a
  /// frame, and the same message then has to come again.
  bool receive(std::uint32_t number, std::span<const std::byte> frames);

  bool has_got_probe() const { return has_got_probe_; }
  std::uint32_t delivered() const { return delivered_; }

  /// Drops all frames that come from now on.
  void mute() { is_muted_ = true; }

private:
  bool deliver(std::span<const std::byte> frames);

  host& home_;
  directory& readers_;
  const peer_id peer_;
  std::uint32_t token_;
  std::uint32_t delivered_ = 0;
  std::size_t delivered_bytes_ = 0; ///< Of the next message.
  std::map<std::uint32_t, std::vector<std::byte>> early_;
  bool has_got_probe_ = false;
  bool is_muted_ = false;
};

} // namespace herald::transport::ofi
