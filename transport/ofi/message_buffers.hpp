#pragma once

#include <vector>

#include "memory/os/mapping.hpp"
#include "transport/ofi/endpoint.hpp"

namespace herald::transport::ofi {

/// A message's room in memory that is registered once.
struct message_buffer : request {
  std::byte* first;
  peer_id peer{}; ///< For a send.
};

/// The buffers that all peers' messages pass through. Those for receives stay posted.
class message_buffers {
public:
  /// Throws `std::runtime_error` if they cannot be registered.
  explicit message_buffers(endpoint& home);

  std::size_t bytes_each() const { return bytes_each_; }
  void* descriptor() const { return descriptor_; }

  void recycle(message_buffer& spent) { unposted_.push_back(&spent); }

  /// Posts as many of those as the provider has room for.
  void post_receives();

  /// Null if none is free.
  message_buffer* borrow();
  void give_back(message_buffer& used) { free_.push_back(&used); }

  /// How many one link may have, so that a few peers which have stopped reading leave some.
  std::size_t share() const { return std::max<std::size_t>(free_.size() / 2, 1); }

private:
  endpoint& home_;
  const std::size_t bytes_each_;
  std::vector<message_buffer> all_;
  memory::mapping pages_;
  endpoint::registration registration_;
  void* descriptor_ = nullptr;
  std::vector<message_buffer*> unposted_;
  std::vector<message_buffer*> free_;
};

} // namespace herald::transport::ofi
