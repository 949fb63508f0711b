#include "transport/verbs/message_queue_pair.hpp"

#include <arpa/inet.h>

#include <algorithm>

namespace herald::transport::verbs {
namespace {

constexpr std::size_t header_bytes = sizeof(frame_header);

ibv_sge entry_for(const void* first, std::size_t bytes, std::uint32_t key) {
  return {reinterpret_cast<std::uintptr_t>(first), static_cast<std::uint32_t>(bytes), key};
}

} // namespace

message_queue_pair::message_queue_pair(rail& home, peer_id peer, const port_address& to)
    : reliable_queue_pair(home, pair_role::frames, peer),
      frame_bytes_(std::min<std::size_t>(home.memory().plan().bytes_each, to.buffer_bytes)),
      inline_bytes_(home.where().limits.inline_bytes),
      max_borrowed_(std::max<std::size_t>(home.send_buffers().size() / 4, 2)),
      their_window_(to.window),
      own_window_(home.address().window),
      kept_(4) {}

message_queue_pair::~message_queue_pair() {
  dismantle();
  while (first_kept_ != written_) forget_first_kept();
}

post_result message_queue_pair::write(const frame_header& header, const memory::buffer& payload,
                                      std::size_t offset) {
  if (is_window_full()) [[unlikely]]
    return {};
  std::size_t bytes = std::min(payload.size - offset, frame_bytes_ - header_bytes);
  if (has_room() && header_bytes + bytes <= inline_bytes_) [[likely]] {
    send_frame(header, payload, offset, bytes, nullptr, false);
  } else if (has_room() && may_borrow()) {
    // A buffer comes back only with a completion. Those that are taken while most are free can wait
    // for a later one, since they never add up to more than half.
    buffer_pool& pool = home().send_buffers();
    std::byte* const buffer = pool.take();
    ++borrowed_;
    home().meters().staged_out_bytes.add(bytes);
    send_frame(header, payload, offset, bytes, buffer,
               ++times_borrowed_ % (max_borrowed_ / 2) == 0 || pool.is_low());
  } else if (has_room() && is_idle() && header_bytes + whole_payload_bytes <= inline_bytes_) {
    // Many peers that have stopped reading may keep every buffer, which must not stop this link.
    bytes = inline_bytes_ - header_bytes;
    send_frame(header, payload, offset, bytes, nullptr, true);
  } else {
    ask_for_completion();
    return {};
  }
  return {true, bytes};
}

/// The last buffers go one to a link, so that a few peers which have stopped reading leave some.
bool message_queue_pair::may_borrow() const {
  const buffer_pool& pool = home().send_buffers();
  return borrowed_ == 0 ? !pool.is_empty() : borrowed_ < max_borrowed_ && !pool.is_scarce();
}

/// With no buffer, the provider copies the bytes into the work request. They go as one entry, since
/// Broadcom's provider in rdma-core 37 to 46 starts each further entry 16 bytes after the last,
/// whatever its length, and the payload would overwrite the end of the header.
void message_queue_pair::send_frame(const frame_header& header, const memory::buffer& payload,
                                    std::size_t offset, std::size_t bytes, std::byte* buffer,
                                    bool awaited) {
  if (written_ - first_kept_ == kept_.size()) [[unlikely]]
    grow_kept();
  kept_frame& frame = kept(written_++);
  frame.bytes = header_bytes + bytes;
  frame.buffer = buffer;
  std::byte* const first = buffer != nullptr ? buffer : frame.inlined.data();
  std::memcpy(first, &header, header_bytes);
  payload.read(offset, first + header_bytes, bytes);
  ibv_sge entry = entry_for(first, frame.bytes, home().memory().key());
  frame.request = send(&entry, buffer != nullptr ? 0 : IBV_SEND_INLINE, awaited);
}

/// Doubling a ring leaves each frame where its number leads, in one half or the other.
void message_queue_pair::grow_kept() {
  const std::size_t size = kept_.size();
  kept_.resize(2 * size);
  std::copy_n(kept_.data(), size, &kept_[size]);
}

void message_queue_pair::forget_first_kept() {
  std::byte* const buffer = kept(first_kept_++).buffer;
  if (buffer == nullptr) return;
  home().send_buffers().give_back(buffer);
  --borrowed_;
}

/// An adapter that fails may lose what it had acknowledged.
void message_queue_pair::for_each_frame_from(std::uint32_t count, const frame_visitor& visit) {
  if (count - first_kept_ > written_ - first_kept_)
    throw broken_protocol("frames have been lost with an adapter");
  for (std::uint32_t number = count; number != written_; ++number) {
    const kept_frame& frame = kept(number);
    visit({frame.buffer != nullptr ? frame.buffer : frame.inlined.data(), frame.bytes});
  }
}

/// An empty send has no entry: to some adapters, one of no bytes is one of 2 GiB.
std::uint64_t message_queue_pair::send(ibv_sge* entry, unsigned flags, bool awaited) {
  ibv_send_wr request{};
  request.sg_list = entry;
  request.num_sge = entry != nullptr ? 1 : 0;
  request.opcode = IBV_WR_SEND_WITH_IMM;
  request.send_flags = flags;
  request.imm_data = htonl(told_ = delivered_);
  return post(request, awaited);
}

bool message_queue_pair::send_wakeup() {
  if (!has_room_for_empty_send()) return has_failed();
  send(nullptr, IBV_SEND_SOLICITED, !has_room());
  home().meters().wakeup_sends.add();
  return true;
}

bool message_queue_pair::finish_sending() {
  ask_for_completion();
  return is_idle();
}

void message_queue_pair::acknowledge() {
  if (!awaits_room()) return;
  if (!has_room_for_empty_send()) {
    ask_for_completion();
    return ask_for_attention(); // So the link has that completion wake this side.
  }
  send(nullptr, 0, !has_room());
  home().meters().acknowledgements.add();
}

void message_queue_pair::on_success(std::uint64_t last) {
  while (first_kept_ != written_ && kept(first_kept_).request <= last) forget_first_kept();
  acknowledge();
}

bool message_queue_pair::receive(const ibv_wc& done, std::span<const std::byte> contents) {
  acknowledged_ = ntohl(done.imm_data);
  if (contents.empty() || is_garbled_) return true;
  if (contents.size() < header_bytes) {
    fail("it sent a malformed frame");
    return is_garbled_ = true;
  }
  const auto payload = contents.subspan(header_bytes);
  if (!is_muted_ && !home().meters().owner.deliver(
                        peer(), *reinterpret_cast<const frame_header*>(contents.data()), payload))
    return false;
  ++delivered_;
  home().meters().staged_in_bytes.add(payload.size());
  acknowledge();
  return true;
}

} // namespace herald::transport::verbs
