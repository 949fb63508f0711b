#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "memory/os/fork_lock.hpp"

namespace herald::memory {

/// Passes a system call's result through, or throws `std::system_error` naming what was tried.
template <class Result>
Result checked(Result result, const char* attempt) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), attempt);
  return result;
}

/// True if this process or its host has run out of something.
inline bool is_shortage(const std::error_code& error) {
  const int code = error.value();
  return code == EMFILE || code == ENFILE || code == ENOMEM || code == ENOBUFS || code == ENOSPC ||
         code == EAGAIN || code == EADDRNOTAVAIL || code == ETOOMANYREFS;
}

/// True for the shortages that often pass, and are waited out: of descriptors, of room in a
/// listener's backlog, and of room for descriptors on their way through Unix sockets.
inline bool may_pass(const std::error_code& error) {
  const int code = error.value();
  return code == EMFILE || code == ENFILE || code == EAGAIN || code == ETOOMANYREFS;
}

/// Repeats a system call for as long as signals interrupt it.
template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

/// Owns a file descriptor. In a forked child it is empty (see fork/fork_handlers.hpp), so the child
/// neither uses nor closes a number that its program may have taken for something else.
class descriptor {
public:
  descriptor() = default;
  explicit descriptor(int fd) noexcept;

  /// Takes what `call` returns, with no moment at which a fork could copy it unnoticed. Every
  /// socket and segment is opened so. `call` must not block.
  template <class Call>
  static descriptor open(Call call) {
    const fork_lock lock(fork_lock::over::descriptors);
    return descriptor(call());
  }

  descriptor(descriptor&& other) noexcept
      : fd_(std::exchange(other.fd_, -1)), fork_depth_(other.fork_depth_) {}
  descriptor& operator=(descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    std::swap(fork_depth_, other.fork_depth_);
    return *this;
  }
  ~descriptor() {
    if (*this) close();
  }

  int get() const { return fork_depth_ == fork_depth ? fd_ : -1; }
  explicit operator bool() const { return get() >= 0; }

  /// For a child's fork handler: closes the parent's sockets and files.
  static void close_inherited() noexcept;

private:
  void close() noexcept;

  int fd_ = -1;
  unsigned fork_depth_ = fork_depth;
};

// A runtime has a socket for each peer, and launchers leave the soft limit on descriptors low. So
// these two double that, up to the hard limit, once three quarters of it are in use.

/// Opens a socket that is closed on `exec`. It is empty on failure, and `errno` then says why.
descriptor open_socket(int family, int type);

/// The same for a connection that waits at a nonblocking listener. It is nonblocking too.
descriptor accept_from(int listener);

/// Two Unix sockets that are connected to each other, and closed on `exec`. Throws
/// `std::system_error`.
std::pair<descriptor, descriptor> socket_pair(int type);

/// Owns a socket, and hangs up when it ends. Closing is not enough for that while a child holds a
/// copy, as one from `posix_spawn` does until its `exec`.
class socket {
public:
  socket() = default;
  explicit socket(descriptor file) : file_(std::move(file)) {}
  socket(socket&& other) noexcept = default;
  socket& operator=(socket other) noexcept {
    std::swap(file_, other.file_);
    return *this;
  }
  ~socket() {
    if (file_) ::shutdown(file_.get(), SHUT_RDWR);
  }

  int get() const { return file_.get(); }
  explicit operator bool() const { return static_cast<bool>(file_); }

private:
  descriptor file_;
};

} // namespace herald::memory
