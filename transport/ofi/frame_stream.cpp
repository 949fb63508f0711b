#include "transport/ofi/frame_stream.hpp"

#include <sodium.h>

#include "memory/cpu/processor.hpp"

namespace herald::transport::ofi {
namespace {

struct frame_start {
  std::uint64_t payload_bytes;
  frame_header header;
};

constexpr std::size_t most_injected_bytes = 256;

std::size_t length_of_frame(std::size_t payload_bytes) {
  return sizeof(frame_start) + memory::round_up(payload_bytes, 8);
}

/// Returns the frame's length.
std::size_t lay_out(std::byte* at, const frame_header& header, const memory::buffer& payload,
                    std::size_t offset, std::size_t bytes) {
  const std::size_t length = length_of_frame(bytes);
  const frame_start start{bytes, header};
  std::memset(at + length - 8, 0, 8); // The padding would otherwise be an earlier message's.
  std::memcpy(at, &start, sizeof start);
  payload.read(offset, at + sizeof start, bytes);
  return length;
}

} // namespace

frame_stream::frame_stream(transport_context& context, peer_id peer)
    : context_(context), peer_(peer), token_(randombytes_random()) {
  while (!context.streams.emplace(token_, this).second) ++token_;
}

frame_stream::~frame_stream() {
  context_.streams.erase(token_);
  if (holds_frames()) context_.buffers.give_back(*held_);
}

// Sending.

message_buffer* frame_stream::borrow() {
  return borrowed_ < context_.buffers.share() ? context_.buffers.borrow() : nullptr;
}

/// With no buffer, the provider copies the bytes, and reports no completion.
bool frame_stream::send(message_buffer* buffer, std::byte* first, std::size_t bytes) {
  const message_prefix prefix{their_token_, sent_};
  std::memcpy(first, &prefix, sizeof prefix);
  fid_ep* const fabric = context_.fabric.get();
  const ssize_t result = buffer == nullptr
                             ? fi_inject(fabric, first, bytes, address_)
                             : fi_send(fabric, first, bytes, context_.buffers.descriptor(),
                                       address_, static_cast<request*>(buffer));
  context_.watch.note_traffic();
  if (result == -FI_EAGAIN) {
    context_.refusals.add();
    return false;
  }
  check(result, "libfabric has refused a send");
  context_.sends.add();
  if (bytes != sizeof prefix) ++sent_;
  if (buffer == nullptr) return true;
  buffer->peer = peer_;
  ++borrowed_;
  return true;
}

/// It takes a buffer if there is one, so that an error names its link.
bool frame_stream::send_probe() {
  std::array<std::byte, sizeof(message_prefix)> small{};
  if (!holds_frames()) held_ = borrow();
  if (!holds_frames()) return send(nullptr, small.data(), small.size());
  held_bytes_ = small.size();
  flush();
  return !holds_frames();
}

void frame_stream::flush() {
  if (holds_frames() && send(held_, held_->first, held_bytes_)) held_ = nullptr;
}

post_result frame_stream::write(const frame_header& header, const memory::buffer& payload,
                                std::size_t offset, urgency level) {
  const bool is_in_burst =
      std::exchange(written_at_, context_.polls) == context_.polls || level == urgency::more_follow;
  const bool may_wait = is_in_burst && level != urgency::urgent && context_.may_hold;
  const std::size_t room = context_.buffers.bytes_each();
  std::size_t bytes = payload.size - offset;
  if (holds_frames() && (held_bytes_ + length_of_frame(bytes) > room || !context_.may_hold)) {
    flush();
    if (holds_frames()) return {};
  }

  constexpr std::size_t overhead = sizeof(message_prefix) + sizeof(frame_start);
  const std::size_t injected =
      std::min(context_.fabric.info().tx_attr->inject_size, most_injected_bytes) / 8 * 8;
  const bool is_small = overhead + bytes <= injected;
  if (!holds_frames() && (may_wait || !is_small)) {
    held_ = borrow();
    held_bytes_ = sizeof(message_prefix);
  }
  if (!holds_frames()) {
    // Many peers that have stopped reading may keep every buffer, which must not stop this link.
    if (!is_small && (borrowed_ != 0 || injected < overhead + whole_payload_bytes)) return {};
    bytes = std::min(bytes, injected - overhead);
    std::array<std::byte, most_injected_bytes> small;
    const std::size_t length =
        lay_out(&small[sizeof(message_prefix)], header, payload, offset, bytes);
    return send(nullptr, small.data(), sizeof(message_prefix) + length) ? post_result{true, bytes}
                                                                        : post_result{};
  }

  bytes = std::min(bytes, room - held_bytes_ - sizeof(frame_start));
  held_bytes_ += lay_out(held_->first + held_bytes_, header, payload, offset, bytes);
  if (!may_wait || held_bytes_ > room / 2) flush();
  if (!holds_frames()) return {true, bytes};
  if (!context_.may_hold) { // So the frame is still its caller's to see to.
    context_.buffers.give_back(*std::exchange(held_, nullptr));
    return {};
  }
  context_.watch.note_traffic();
  context_.home.set_holding(true);
  return {true, bytes};
}

// Receiving.

/// The rest of a message that is malformed is dropped.
bool frame_stream::deliver(std::span<const std::byte> frames) {
  while (!is_muted_ && delivered_bytes_ + sizeof(frame_start) <= frames.size()) {
    const auto& start = *reinterpret_cast<const frame_start*>(&frames[delivered_bytes_]);
    const auto rest = frames.subspan(delivered_bytes_ + sizeof start);
    if (start.payload_bytes > rest.size()) break;
    if (!context_.home.deliver(peer_, start.header, rest.first(start.payload_bytes))) return false;
    delivered_bytes_ += length_of_frame(start.payload_bytes);
  }
  delivered_bytes_ = 0;
  ++delivered_;
  return true;
}

bool frame_stream::receive(std::uint32_t number, std::span<const std::byte> frames) {
  if (frames.empty()) [[unlikely]]
    return has_got_probe_ = true;
  const auto ahead = static_cast<std::int32_t>(number - delivered_);
  if (ahead == 0 && !deliver(frames)) return false;
  if (ahead > 0) early_.try_emplace(number, frames.begin(), frames.end());
  for (auto next = early_.find(delivered_); next != early_.end(); next = early_.find(delivered_)) {
    if (!deliver(next->second)) return false;
    early_.erase(next);
  }
  return true;
}

} // namespace herald::transport::ofi
