#include "transport/ofi/message_buffers.hpp"

namespace herald::transport::ofi {
namespace {

constexpr std::size_t bytes_each_way = 1 << 20;

/// Where each message costs system calls, one holds all of an eager frame. Otherwise it is the most
/// that rxm sends in one piece by default.
std::size_t most_message_bytes(const endpoint& home) {
  return home.provider().starts_with("tcp") ? 65 << 10 : 16 << 10;
}

} // namespace

message_buffers::message_buffers(endpoint& home)
    : home_(home),
      bytes_each_(std::min(most_message_bytes(home), home.info().ep_attr->max_msg_size) / 8 * 8),
      all_(2 * std::min(bytes_each_way / most_message_bytes(home), home.info().rx_attr->size)),
      pages_(all_.size() * bytes_each_) {
  memory::checked(pages_ ? 0 : -1, "mapping buffers");
  ::madvise(pages_.data(), pages_.size(), MADV_DONTFORK); // A fork would copy pinned pages.
  for (std::size_t index = 0; index < all_.size(); ++index) {
    const bool sends = index < all_.size() / 2;
    all_[index].kind = sends ? request::purpose::send : request::purpose::receive;
    all_[index].first = pages_.data() + index * bytes_each_;
    (sends ? free_ : unposted_).push_back(&all_[index]);
  }
  if (home.needs_local_registration()) {
    registration_ = home.register_memory({pages_.data(), pages_.size()},
                                         FI_SEND | FI_RECV | FI_READ | FI_WRITE);
    check(registration_ ? 0 : -FI_ENOMEM,
          "registering buffers, for which the memlock limit (ulimit -l) needs room");
    descriptor_ = fi_mr_desc(registration_.get());
  }
}

void message_buffers::post_receives() {
  for (; !unposted_.empty(); unposted_.pop_back()) {
    message_buffer& next = *unposted_.back();
    if (fi_recv(home_.get(), next.first, bytes_each_, descriptor_, FI_ADDR_UNSPEC,
                static_cast<request*>(&next)) != 0)
      return;
  }
}

message_buffer* message_buffers::borrow() {
  if (free_.empty()) return nullptr;
  message_buffer* const taken = free_.back();
  free_.pop_back();
  return taken;
}

} // namespace herald::transport::ofi
