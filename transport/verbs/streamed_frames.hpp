#pragma once

#include <cstring>
#include <string>

#include "memory/encoding/record_bytes.hpp"
#include "transport/control/control_links.hpp"

namespace herald::transport::verbs {

/// The frames that have come over the control link, and are not yet delivered. Each follows its
/// size, of 32 bits, and they may come in pieces of any length.
class streamed_frames {
public:
  static constexpr std::size_t max_payload_bytes = 32 << 10;

  /// `frame` is a header and its payload.
  static std::string encode(std::span<const std::byte> frame) {
    std::string bytes;
    memory::put(bytes, static_cast<std::uint32_t>(frame.size()));
    bytes.append(reinterpret_cast<const char*>(frame.data()), frame.size());
    return bytes;
  }

  void append(std::string_view piece) { bytes_ += piece; }
  bool empty() const { return bytes_.empty(); }

  /// Calls `deliver(header, payload)` for each whole frame. If that refuses one, this returns false
  /// and keeps it. Throws `broken_protocol` for a size that no frame has.
  template <class Deliver>
  bool take(Deliver deliver) {
    std::size_t done = 0;
    bool is_taken = true;
    for (std::uint32_t size = 0; is_taken && bytes_.size() - done >= sizeof size;) {
      std::memcpy(&size, &bytes_[done], sizeof size);
      expect(size >= sizeof(frame_header) && size <= sizeof(frame_header) + max_payload_bytes);
      const auto rest = std::as_bytes(std::span(bytes_)).subspan(done + sizeof size);
      if (rest.size() < size) break;
      frame_header header;
      std::memcpy(&header, rest.data(), sizeof header);
      is_taken = deliver(header, rest.first(size).subspan(sizeof header));
      if (is_taken) done += sizeof size + size;
    }
    bytes_.erase(0, done);
    return is_taken;
  }

private:
  std::string bytes_;
};

} // namespace herald::transport::verbs
