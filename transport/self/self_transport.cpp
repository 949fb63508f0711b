#include "transport/self/self_transport.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "memory/cpu/processor.hpp"

namespace herald::transport::self {
namespace {

/// Queues frames in one block, which starts afresh whenever it has been emptied.
class self_transport final : public transport {
public:
  void open(host& owner) override { host_ = &owner; }

  void connect(peer_id peer, std::string_view /*address*/) override {
    self_ = peer;
    queue_.resize(queue_bytes);
    host_->connected(peer, {});
  }

  void disconnect(peer_id /*peer*/) override {}

  post_result post(peer_id /*to*/, const frame_header& header, const memory::buffer& payload,
                   std::size_t offset, urgency /*level*/) override {
    host_->request_poll();
    const record entry{header, std::min(payload.size - offset, queue_bytes / 4)};
    if (written_ + entry.length() > queue_.size()) return {};
    std::memcpy(&queue_[written_], &entry, sizeof entry);
    payload.read(offset, queue_.data() + written_ + sizeof entry, entry.payload_bytes);
    written_ += entry.length();
    return {true, entry.payload_bytes};
  }

  bool read(peer_id /*from*/, std::uint64_t address, std::span<std::byte> into,
            std::size_t /*whole_bytes*/) override {
    std::memmove(into.data(), reinterpret_cast<const void*>(address), into.size());
    return true;
  }

  std::size_t poll() override {
    std::size_t frames = 0;
    for (; read_ < written_; ++frames) {
      record entry{};
      std::memcpy(&entry, &queue_[read_], sizeof entry);
      const std::span payload(queue_.data() + read_ + sizeof entry, entry.payload_bytes);
      if (!host_->deliver(self_, entry.header, payload)) return frames;
      read_ += entry.length();
    }
    read_ = written_ = 0;
    return frames;
  }

  // Each post asks for its own poll, so there is nobody to wake.
  void on_readable(int /*fd*/) override {}
  void wake_peers(bool /*for_room*/) override {}
  void arm(audience /*waiting*/) override {}

private:
  static constexpr std::size_t queue_bytes = 64 << 10;

  struct record {
    frame_header header;
    std::size_t payload_bytes;

    std::size_t length() const { return memory::round_up(sizeof *this + payload_bytes, 16); }
  };

  host* host_ = nullptr;
  peer_id self_;
  std::vector<std::byte> queue_;
  std::size_t read_ = 0;
  std::size_t written_ = 0;
};

} // namespace

std::unique_ptr<transport> make_transport(transport_info& description) {
  description = {.name = "self", .address = {}, .self_only = true};
  return std::make_unique<self_transport>();
}

} // namespace herald::transport::self
