#include "transport/shm/fd_message.hpp"

#include <array>
#include <cstring>

namespace herald::transport::shm {
namespace {

/// The shape that `sendmsg` and `recvmsg` take.
struct socket_message {
  socket_message(std::span<const std::byte> content, std::size_t files)
      : data{const_cast<std::byte*>(content.data()), content.size()} {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = files != 0 ? control.data() : nullptr;
    header.msg_controllen = files != 0 ? CMSG_LEN(files * sizeof(int)) : 0;
  }
  socket_message(const socket_message&) = delete;
  socket_message& operator=(const socket_message&) = delete;
  ~socket_message() = default;

  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(max_fds_per_message * sizeof(int))> control{};
  msghdr header{};
};

fd_message read_fd_message(int socket, std::span<std::byte> into, int flags) {
  socket_message message(into, max_fds_per_message);
  fd_message got;
  const memory::fork_lock lock(memory::fork_lock::over::descriptors);
  got.bytes = ::recvmsg(socket, &message.header, flags | MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
  if (got.bytes < 0) got.error = errno;
  if (got.bytes <= 0) return got;
  got.lacks_files = (message.header.msg_flags & MSG_CTRUNC) != 0;
  const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return got;
  for (std::size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights) + at, sizeof fd);
    got.files.emplace_back(fd);
  }
  return got;
}

} // namespace

bool send_fd_message(int socket, std::span<const std::byte> content, std::span<const int> files) {
  if (files.size() > max_fds_per_message) {
    errno = EINVAL;
    return false;
  }
  socket_message message(content, files.size());
  if (cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) {
    *rights = {CMSG_LEN(files.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), files.data(), files.size_bytes());
  }
  return ::sendmsg(socket, &message.header, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

fd_message receive_fd_message(int socket, std::span<std::byte> into) {
  return read_fd_message(socket, into, 0);
}

fd_message peek_fd_message(int socket, std::span<std::byte> into) {
  return read_fd_message(socket, into, MSG_PEEK);
}

} // namespace herald::transport::shm
