#pragma once

#include <functional>

#include "transport/shm/socket.hpp"

namespace herald::transport::shm {

/// Passes descriptors among the processes of a group that share a host: each may give one, and each
/// gets them all. It needs no link, and none of its calls waits.
///
/// All members make one, exchange their `contact`s, and call `send`, `forward` and `receive`, with
/// a barrier between each two of those.
///
/// A user may have only so many descriptors on their way, so one for each pair would be too many.
/// Instead, a host's first member collects them in the queue of one socket, and passes that socket
/// to the others. They peek at its message, which gives each of them copies.
class segment_relay {
public:
  struct contact {
    std::uint64_t host; ///< Equal for members that share memory, or 0 for one that takes no part.
    std::array<char, 40> address; ///< Empty if the member could not listen.
  };

  explicit segment_relay(std::uint64_t host);

  const contact& own() const { return own_; }

  /// Gives `file`, unless that is null or empty. It must stay open until `forward`.
  void send(std::span<const contact> members, const memory::descriptor* file);

  void forward();

  /// Shows `take` every descriptor that has come, this member's too, and then calls `close`.
  void receive(const std::function<void(memory::descriptor)>& take);

  /// Lets go of whatever is still on its way.
  void close();

  /// The first failure here. Some members may then lack some descriptors.
  std::error_code failure() const { return failure_; }

private:
  void collect();
  void unpack(int socket, const std::function<void(memory::descriptor)>& take);
  void note_failure(std::error_code cause);

  contact own_{};
  std::optional<listener> listener_; ///< After `send`, only a host's first member has it.
  std::optional<link_socket> to_first_;
  const memory::descriptor* file_ = nullptr;
  memory::descriptor collection_;
  std::error_code failure_;
};

} // namespace herald::transport::shm
