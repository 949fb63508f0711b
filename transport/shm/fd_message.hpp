#pragma once

// Passing descriptors: bytes with `SCM_RIGHTS` attached, on a nonblocking Unix socket.

#include <span>
#include <vector>

#include "memory/os/descriptor.hpp"

namespace herald::transport::shm {

/// The kernel's limit for one message.
inline constexpr std::size_t max_fds_per_message = 253;

struct fd_message {
  ssize_t bytes = 0; ///< As from `recv`.
  int error = 0;     ///< If that is negative.
  std::vector<memory::descriptor> files;

  /// Some did not fit this process's table. The kernel has then closed them, unless it was a peek.
  bool lacks_files = false;
};

/// `content` must not be empty. Returns false on failure, and `errno` then says why.
bool send_fd_message(int socket, std::span<const std::byte> content, std::span<const int> files);

fd_message receive_fd_message(int socket, std::span<std::byte> into);

/// Leaves it in the socket, and gives copies of its descriptors.
fd_message peek_fd_message(int socket, std::span<std::byte> into);

template <class Record>
std::span<std::byte> bytes_in(Record& record) {
  return std::as_writable_bytes(std::span(&record, 1));
}

} // namespace herald::transport::shm
