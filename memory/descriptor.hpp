#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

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

/// Repeats a system call for as long as signals interrupt it.
template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

/// Owns a file descriptor.
class descriptor {
public:
  descriptor() = default;
  explicit descriptor(int fd) : fd_(fd) {}
  descriptor(descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  descriptor& operator=(descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

private:
  int fd_ = -1;
};

/// Owns a socket, and hangs up when it ends. Closing is not enough for that while a forked child
/// holds a copy.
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
