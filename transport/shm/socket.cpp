#include "transport/shm/socket.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cstring>

#include <fmt/core.h>

#include "memory/wakeups.hpp"

namespace herald::transport::shm {
namespace {

using memory::checked;
using memory::descriptor;

descriptor new_socket() {
  return descriptor(checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                            "creating a Unix socket"));
}

std::string random_socket_name() {
  std::array<std::uint64_t, 2> random{};
  checked(memory::uninterrupted([&] { return ::getrandom(random.data(), sizeof random, 0); }),
          "naming a Unix socket");
  return fmt::format("herald-{:016x}{:016x}", random[0], random[1]);
}

struct abstract_name {
  explicit abstract_name(std::string_view name) {
    const std::size_t copied = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
    length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + copied);
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t length;
};

/// Some bytes with room for one descriptor, in the shape that `sendmsg` and `recvmsg` take.
class parcel {
public:
  template <class Content>
  explicit parcel(Content& content) : data_{&content, sizeof content} {
    message_.msg_iov = &data_;
    message_.msg_iovlen = 1;
    message_.msg_control = control_.data();
    message_.msg_controllen = CMSG_LEN(sizeof(int));
  }

  ssize_t send(int socket, const descriptor& enclosed) {
    cmsghdr* rights = CMSG_FIRSTHDR(&message_);
    *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    const int fd = enclosed.get();
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    return ::sendmsg(socket, &message_, MSG_NOSIGNAL);
  }

  /// Leaves `enclosed` as it is if no descriptor comes.
  ssize_t receive(int socket, descriptor& enclosed) {
    const ssize_t bytes = ::recvmsg(socket, &message_, MSG_CMSG_CLOEXEC);
    const cmsghdr* rights = bytes > 0 ? CMSG_FIRSTHDR(&message_) : nullptr;
    if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
      enclosed = descriptor(fd);
    }
    return bytes;
  }

  bool lost_descriptor() const { return (message_.msg_flags & MSG_CTRUNC) != 0; }

private:
  iovec data_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
  msghdr message_{};
};

} // namespace

link_socket link_socket::dial(std::string_view address) {
  descriptor socket = new_socket();
  const abstract_name name(address);
  checked(::connect(socket.get(), name.get(), name.length), "connecting to its socket");
  std::optional<link_socket> link = admit(std::move(socket));
  if (!link) throw std::system_error(EPERM, std::generic_category(), "it runs as another user");
  return std::move(*link);
}

link_socket link_socket::dial(std::string_view address, const greeting& hello,
                              const descriptor& ring) {
  link_socket link = dial(address);
  greeting copy = hello;
  checked(parcel(copy).send(link.fd(), ring), "passing it a ring");
  return link;
}

std::optional<link_socket> link_socket::admit(descriptor socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 ||
      peer.uid != ::geteuid()) {
    return std::nullopt;
  }
  return link_socket(std::move(socket), peer.pid);
}

link_socket::state link_socket::read_greeting(greeting& hello, descriptor& ring) const {
  parcel incoming(hello);
  const ssize_t bytes = incoming.receive(fd(), ring);
  if (bytes < 0) return errno == EAGAIN ? state::quiet : state::ended;
  const bool whole = bytes == sizeof hello && (ring || incoming.lost_descriptor()) &&
                     hello.version == greeting::current_version;
  return whole ? state::greeted : state::ended;
}

void link_socket::ring() const {
  // A full socket is ringing already, and a closed one is noticed by reading it.
  const char bell = 0;
  ::send(fd(), &bell, 1, MSG_NOSIGNAL);
}

void link_socket::share_loop_bell(const descriptor& bell) const {
  char carrier = 0;
  parcel(carrier).send(fd(), bell);
}

bool link_socket::ring_loops() const {
  return loop_bell_ && ::eventfd_write(loop_bell_.get(), 1) == 0;
}

bool link_socket::drain() {
  std::array<char, 256> bells;
  ssize_t bytes = 1;
  while (bytes > 0) bytes = parcel(bells).receive(fd(), loop_bell_);
  return bytes < 0 && errno == EAGAIN;
}

std::string host_scope() {
  const descriptor file(::open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC));
  std::array<char, 64> text{};
  if (::read(file.get(), text.data(), text.size() - 1) <= 0)
    ::gethostname(text.data(), text.size() - 1);
  struct stat network {};
  ::stat("/proc/thread-self/ns/net", &network);
  return fmt::format("{:x}", std::hash<std::string>()(fmt::format("{} {} {}", text.data(),
                                                                  network.st_ino, ::geteuid())));
}

listener::listener() : listener(random_socket_name()) {}

listener::listener(std::string name) : socket_(new_socket()), address_(std::move(name)) {
  const abstract_name where(address_);
  checked(::bind(fd(), where.get(), where.length), "binding a Unix socket");
  checked(::listen(fd(), SOMAXCONN), "listening on a Unix socket");
  reserve_ = memory::new_bell();
}

std::optional<link_socket> listener::accept() const {
  if (!reserve_) reserve_ = descriptor(::eventfd(0, EFD_CLOEXEC));
  // Look first: with no descriptor to spare, accept fails even if nobody is waiting.
  for (pollfd door{fd(), POLLIN, 0};
       memory::uninterrupted([&] { return ::poll(&door, 1, 0); }) > 0;) {
    descriptor socket(::accept4(fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket && errno == EMFILE && std::exchange(reserve_, {})) continue;
    if (!socket && (errno == EAGAIN || errno == ECONNABORTED)) continue;
    checked(socket.get(), "accepting a local peer");
    if (auto link = link_socket::admit(std::move(socket))) return link;
  }
  return std::nullopt;
}

} // namespace herald::transport::shm
