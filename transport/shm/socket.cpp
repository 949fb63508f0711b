#include "transport/shm/socket.hpp"

#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>

#include <fmt/core.h>

namespace herald::transport::shm {
namespace {

using memory::checked;
using memory::descriptor;

descriptor new_socket() {
  return descriptor(checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                            "creating a Unix socket"));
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

/// A greeting with room for one descriptor, in the shape that `sendmsg` and `recvmsg` take.
struct parcel {
  explicit parcel(greeting& hello) : data{&hello, sizeof hello} {
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = CMSG_LEN(sizeof(int));
  }

  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{};
};

} // namespace

link_socket link_socket::dial(std::string_view address, const greeting& hello,
                              const descriptor& ring) {
  descriptor socket = new_socket();
  const abstract_name name(address);
  checked(::connect(socket.get(), name.get(), name.length), "connecting to its socket");
  std::optional<link_socket> link = admit(std::move(socket));
  if (!link) throw std::system_error(EPERM, std::generic_category(), "it runs as another user");

  greeting copy = hello;
  parcel outgoing(copy);
  cmsghdr* rights = CMSG_FIRSTHDR(&outgoing.message);
  *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  const int fd = ring.get();
  std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  checked(::sendmsg(link->fd(), &outgoing.message, MSG_NOSIGNAL), "passing it a ring");
  return std::move(*link);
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
  const ssize_t bytes = ::recvmsg(fd(), &incoming.message, MSG_CMSG_CLOEXEC);
  if (bytes < 0) return errno == EAGAIN ? state::quiet : state::ended;
  const cmsghdr* rights = CMSG_FIRSTHDR(&incoming.message);
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    int received = -1;
    std::memcpy(&received, CMSG_DATA(rights), sizeof received);
    ring = descriptor(received);
  } else if ((incoming.message.msg_flags & MSG_CTRUNC) != 0) {
    throw std::system_error(EMFILE, std::generic_category(), "receiving a peer's ring");
  }
  const bool whole = bytes == sizeof hello && ring && hello.version == greeting::current_version;
  return whole ? state::greeted : state::ended;
}

void link_socket::ring() const {
  // A full socket is ringing already, and a closed one is noticed by reading it.
  const char bell = 0;
  ::send(fd(), &bell, 1, MSG_NOSIGNAL);
}

bool link_socket::drain() const {
  std::array<char, 256> bells;
  ssize_t bytes = 1;
  while (bytes > 0) bytes = ::recv(fd(), bells.data(), bells.size(), 0);
  return bytes < 0 && errno == EAGAIN;
}

listener::listener() : socket_(new_socket()) {
  std::array<std::uint64_t, 2> random{};
  checked(memory::uninterrupted([&] { return ::getrandom(random.data(), sizeof random, 0); }),
          "naming a Unix socket");
  address_ = fmt::format("herald-{:016x}{:016x}", random[0], random[1]);
  const abstract_name name(address_);
  checked(::bind(fd(), name.get(), name.length), "binding a Unix socket");
  checked(::listen(fd(), SOMAXCONN), "listening on a Unix socket");
}

std::optional<link_socket> listener::accept() const {
  // Look first: with no descriptor to spare, accept fails even if nobody is waiting.
  for (pollfd door{fd(), POLLIN, 0};
       memory::uninterrupted([&] { return ::poll(&door, 1, 0); }) > 0;) {
    descriptor socket(::accept4(fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket && (errno == EAGAIN || errno == ECONNABORTED)) continue;
    checked(socket.get(), "accepting a local peer");
    if (auto link = link_socket::admit(std::move(socket))) return link;
  }
  return std::nullopt;
}

} // namespace herald::transport::shm
