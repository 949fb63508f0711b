#include "memory/os/descriptor.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>

namespace herald::memory {
namespace {

/// Tells an open file from another that has taken its number.
struct file_identity {
  dev_t device;
  ino_t inode;
  bool closes_at_once; ///< A socket or a file in memory. Closing any other may block.
};

/// What a child closes, by number. It is never destroyed, since a descriptor may outlast `main`.
std::map<int, file_identity>& closed_in_children() {
  static auto& files = *new std::map<int, file_identity>;
  return files;
}

/// The kernel gives out the lowest free number, so a new descriptor's shows how many are in use.
template <class Call>
descriptor open_with_headroom(Call call) {
  descriptor made = descriptor::open(call);
  const int error = errno;
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  const bool is_tight =
      made ? static_cast<rlim_t>(made.get()) >= files.rlim_cur / 4 * 3 : error == EMFILE;
  if (is_tight && files.rlim_cur < files.rlim_max) {
    files.rlim_cur = std::min(2 * files.rlim_cur, files.rlim_max);
    if (::setrlimit(RLIMIT_NOFILE, &files) == 0 && !made) return descriptor::open(call);
  }
  errno = error;
  return made;
}

} // namespace

descriptor open_socket(int family, int type) {
  return open_with_headroom([&] { return ::socket(family, type | SOCK_CLOEXEC, 0); });
}

descriptor accept_from(int listener) {
  return open_with_headroom(
      [&] { return ::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); });
}

// A child's copy of an eventfd, a timer or an epoll set hides nothing, and the program's event loop
// may be watching one. So only sockets and files are listed.
descriptor::descriptor(int fd) noexcept : fd_(fd) {
  struct stat status{};
  if (fd < 0 || ::fstat(fd, &status) != 0) return;
  const bool is_socket = S_ISSOCK(status.st_mode);
  if (!is_socket && !S_ISREG(status.st_mode)) return;
  const bool closes_at_once = is_socket || ::fcntl(fd, F_GET_SEALS) >= 0;
  const fork_lock lock(fork_lock::over::descriptors);
  try {
    closed_in_children()[fd] = {status.st_dev, status.st_ino, closes_at_once};
  } catch (const std::bad_alloc&) {
    // The descriptor is still of use to this process.
  }
}

void descriptor::close() noexcept {
  {
    const fork_lock lock(fork_lock::over::descriptors);
    const auto listed = closed_in_children().extract(fd_);
    if (listed && listed.mapped().closes_at_once) return static_cast<void>(::close(fd_));
  }
  ::close(fd_); // Closing a file on a disk may block, so the lock does not cover it.
}

void descriptor::close_inherited() noexcept {
  for (const auto& [fd, listed] : std::exchange(closed_in_children(), {})) {
    // A program that has finished with Herald may close every number, and open others.
    struct stat status{};
    if (::fstat(fd, &status) == 0 && status.st_dev == listed.device &&
        status.st_ino == listed.inode)
      ::close(fd);
  }
}

std::pair<descriptor, descriptor> socket_pair(int type) {
  const fork_lock lock(fork_lock::over::descriptors);
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "creating a Unix socket");
  return {descriptor(ends[0]), descriptor(ends[1])};
}

} // namespace herald::memory
