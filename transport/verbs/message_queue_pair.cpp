#include "transport/verbs/message_queue_pair.hpp"

#include <arpa/inet.h>

#include <algorithm>

namespace herald::transport::verbs {
namespace {

constexpr std::size_t header_bytes = sizeof(frame_header);

ibv_sge entry_for(const void* first, std::size_t bytes, std::uint32_t key = 0) {
  return {reinterpret_cast<std::uintptr_t>(first), static_cast<std::uint32_t>(bytes), key};
}

} // namespace

message_queue_pair::message_queue_pair(rail& home, peer_id peer, const port_address& to)
    : queue_pair(home, true),
      peer_(peer),
      frame_bytes_(std::min<std::size_t>(home.memory().plan().bytes_each, to.buffer_bytes)),
      inline_bytes_(home.where().limits.inline_bytes),
      max_borrowed_(std::max<std::size_t>(home.send_buffers().size() / 4, 2)) {}

message_queue_pair::~message_queue_pair() {
  dismantle();
  for (const borrowed_buffer& each : borrowed_) home().send_buffers().give_back(each.buffer);
}

post_result message_queue_pair::write(const frame_header& header, const memory::buffer& payload,
                                      std::size_t offset) {
  std::size_t bytes = std::min(payload.size - offset, frame_bytes_ - header_bytes);
  if (has_room() && header_bytes + bytes <= inline_bytes_) [[likely]] {
    send_inline(header, payload, offset, bytes, false);
  } else if (has_room() && may_borrow()) {
    send_staged(header, payload, offset, bytes);
  } else if (has_room() && is_idle() && header_bytes + whole_payload_bytes <= inline_bytes_) {
    // Many peers that have stopped reading may keep every buffer, which must not stop this link.
    bytes = inline_bytes_ - header_bytes;
    send_inline(header, payload, offset, bytes, true);
  } else {
    ask_for_completion();
    return {};
  }
  ++written_;
  return {true, bytes};
}

/// The last buffers go one to a link, so that a few peers which have stopped reading leave some.
bool message_queue_pair::may_borrow() const {
  const buffer_pool& pool = home().send_buffers();
  return borrowed_.empty() ? !pool.is_empty()
                           : borrowed_.size() < max_borrowed_ && !pool.is_scarce();
}

/// The provider copies the bytes into the work request, so they need no key. They go as one entry,
/// since Broadcom's provider in rdma-core 37 to 46 starts each further entry 16 bytes after the
/// last, whatever its length, and the payload would overwrite the end of the header.
void message_queue_pair::send_inline(const frame_header& header, const memory::buffer& payload,
                                     std::size_t offset, std::size_t bytes, bool awaited) {
  std::array<std::byte, most_inline_bytes> frame;
  std::memcpy(frame.data(), &header, header_bytes);
  payload.read(offset, frame.data() + header_bytes, bytes);
  ibv_sge entry = entry_for(frame.data(), header_bytes + bytes);
  send(&entry, IBV_SEND_INLINE, awaited);
}

/// A buffer comes back only with a completion. Those that are taken while most are free can wait
/// for a later one, since they never add up to more than half.
void message_queue_pair::send_staged(const frame_header& header, const memory::buffer& payload,
                                     std::size_t offset, std::size_t bytes) {
  buffer_pool& pool = home().send_buffers();
  std::byte* buffer = pool.take();
  std::memcpy(buffer, &header, header_bytes);
  payload.read(offset, buffer + header_bytes, bytes);
  home().meters().staged_out_bytes.add(bytes);
  ibv_sge entry = entry_for(buffer, header_bytes + bytes, home().memory().key());
  const bool awaited = ++times_borrowed_ % (max_borrowed_ / 2) == 0 || pool.is_low();
  borrowed_.push_back({send(&entry, 0, awaited), buffer});
}

/// An empty send has no entry: to some adapters, one of no bytes is one of 2 GiB.
std::uint64_t message_queue_pair::send(ibv_sge* entry, unsigned flags, bool awaited) {
  ibv_send_wr request{};
  request.sg_list = entry;
  request.num_sge = entry != nullptr ? 1 : 0;
  request.opcode = IBV_WR_SEND_WITH_IMM;
  request.send_flags = flags;
  request.imm_data = htonl(delivered_);
  return post(request, awaited);
}

bool message_queue_pair::wake_peers() {
  if (static_cast<std::int32_t>(urgent_until_ - acknowledged_) > 0 && !has_failed()) {
    if (!has_room_for_wakeup()) return false;
    send(nullptr, IBV_SEND_SOLICITED, !has_room());
    home().meters().wakeup_sends.add();
  }
  was_woken_ = false;
  return true;
}

void message_queue_pair::on_success(std::uint64_t last) {
  for (; !borrowed_.empty() && borrowed_.front().request <= last; borrowed_.pop_front())
    home().send_buffers().give_back(borrowed_.front().buffer);
}

bool message_queue_pair::receive(const ibv_wc& done, std::span<const std::byte> contents) {
  acknowledged_ = ntohl(done.imm_data);
  if (contents.empty() || is_muted_) return true;
  if (contents.size() < header_bytes) {
    fail("it sent a malformed frame");
    mute();
    return true;
  }
  const auto payload = contents.subspan(header_bytes);
  if (!home().meters().owner.deliver(peer_, *reinterpret_cast<const frame_header*>(contents.data()),
                                     payload))
    return false;
  ++delivered_;
  home().meters().staged_in_bytes.add(payload.size());
  return true;
}

} // namespace herald::transport::verbs
