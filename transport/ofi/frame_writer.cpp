#include "transport/ofi/frame_writer.hpp"

namespace herald::transport::ofi {
namespace {

constexpr std::size_t most_injected_bytes = 256;

} // namespace

frame_writer::~frame_writer() {
  if (holds_frames()) context_.buffers.give_back(*held_);
}

message_buffer* frame_writer::borrow() {
  return borrowed_ < context_.buffers.share() ? context_.buffers.borrow() : nullptr;
}

/// With no buffer, the provider copies the bytes, and reports no completion.
bool frame_writer::send(message_buffer* buffer, std::byte* first, std::size_t bytes) {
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
bool frame_writer::send_probe() {
  std::array<std::byte, sizeof(message_prefix)> small{};
  if (!holds_frames()) held_ = borrow();
  if (!holds_frames()) return send(nullptr, small.data(), small.size());
  held_bytes_ = small.size();
  flush();
  return !holds_frames();
}

void frame_writer::flush() {
  if (holds_frames() && send(held_, held_->first, held_bytes_)) held_ = nullptr;
}

post_result frame_writer::write(const frame_header& header, const memory::buffer& payload,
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

} // namespace herald::transport::ofi
