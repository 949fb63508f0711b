#include "transport/shm/socket.hpp"

#include <poll.h>
#include <sodium.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <charconv>

#include <fmt/core.h>

#include "memory/os/wakeups.hpp"

namespace herald::transport::shm {
namespace {

using memory::checked;
using memory::descriptor;

descriptor new_socket() {
  descriptor made = memory::open_socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK);
  checked(made.get(), "creating a Unix socket");
  return made;
}

/// The socket's name, a dot, and the secret. A client's address goes on after a `#`.
std::string random_address() {
  return fmt::format("herald-{:016x}.{:016x}", random_word(), random_word());
}

std::uint64_t secret_in(std::string_view address) {
  std::uint64_t secret = 0;
  if (const std::size_t dot = address.find('.'); dot != std::string_view::npos)
    std::from_chars(address.begin() + dot + 1, address.end(), secret, 16);
  return secret;
}

std::uint64_t secret_for_client(std::uint64_t secret, peer_id client) {
  const std::array<std::uint64_t, crypto_shorthash_KEYBYTES / sizeof secret> key{secret};
  std::uint64_t derived = 0;
  static_assert(sizeof derived == crypto_shorthash_BYTES);
  ::crypto_shorthash(reinterpret_cast<unsigned char*>(&derived),
                     reinterpret_cast<const unsigned char*>(&client), sizeof client,
                     reinterpret_cast<const unsigned char*>(key.data()));
  return derived;
}

} // namespace

abstract_name::abstract_name(std::string_view name) {
  name = name.substr(0, sizeof address.sun_path - 1);
  const std::size_t copied = name.copy(&address.sun_path[1], name.find('.'));
  length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + copied);
}

std::uint64_t random_word() {
  std::uint64_t word = 0;
  checked(memory::uninterrupted([&] { return ::getrandom(&word, sizeof word, 0); }),
          "drawing a random number");
  return word;
}

link_socket link_socket::dial(std::string_view address) {
  descriptor socket = new_socket();
  const abstract_name name(address);
  checked(::connect(socket.get(), name.get(), name.length), "connecting to its socket");
  std::optional<link_socket> link = admit(std::move(socket), secret_in(address));
  if (!link) throw std::system_error(EPERM, std::generic_category(), "it runs as another user");
  return std::move(*link);
}

std::optional<link_socket> link_socket::admit(descriptor socket, std::uint64_t secret) {
  ucred peer{};
  socklen_t length = sizeof peer;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 ||
      peer.uid != ::geteuid()) {
    return std::nullopt;
  }
  return link_socket(std::move(socket), peer.pid, secret);
}

void link_socket::greet(greeting hello, std::span<const int> files) const {
  hello.secret = secret_;
  checked(send_fd_message(fd(), bytes_in(hello), files) ? 0 : -1, "passing it shared memory");
}

link_socket::state link_socket::read_greeting(greeting& hello, fd_message& got) const {
  got = receive(bytes_in(hello));
  if (got.error == EAGAIN) return state::quiet;
  return got.bytes == sizeof hello && hello.version == greeting::current_version &&
                 (hello.secret == secret_ ||
                  hello.secret == secret_for_client(secret_, hello.sender))
             ? state::greeted
             : state::ended;
}

/// The kernel takes any record while the socket holds less than its buffer's size. It reports twice
/// the size that has been set.
void link_socket::tell(record::kind what, std::uint32_t number) const {
  const record head{what, number, {}};
  if (send(head) || errno != EAGAIN) return;
  int size = 0;
  socklen_t length = sizeof size;
  ::getsockopt(fd(), SOL_SOCKET, SO_SNDBUF, &size, &length);
  ::setsockopt(fd(), SOL_SOCKET, SO_SNDBUF, &size, length);
  send(head);
  size /= 2;
  ::setsockopt(fd(), SOL_SOCKET, SO_SNDBUF, &size, length);
}

/// A peer that closes with records unread causes one error here, ahead of those that it has sent.
fd_message link_socket::receive(std::span<std::byte> into) const {
  fd_message got = receive_fd_message(fd(), into);
  return got.error == ECONNRESET ? receive_fd_message(fd(), into) : std::move(got);
}

std::string address_for_client(std::string_view address, peer_id client) {
  return fmt::format("{}.{:016x}#{}.{}", address.substr(0, address.find('.')),
                     secret_for_client(secret_in(address), client), client.index,
                     client.generation);
}

listener::listener() : listener(random_address()) {}

listener::listener(std::string name) : socket_(new_socket()), address_(std::move(name)) {
  const abstract_name where(address_);
  checked(::bind(fd(), where.get(), where.length), "binding a Unix socket");
  checked(::listen(fd(), SOMAXCONN), "listening on a Unix socket");
  reserve_ = memory::new_bell();
}

bool listener::restore_reserve() const {
  if (!reserve_) reserve_ = descriptor(::eventfd(0, EFD_CLOEXEC));
  return static_cast<bool>(reserve_);
}

std::optional<link_socket> listener::accept(bool may_use_reserve) const {
  restore_reserve();
  // Look first: with no descriptor to spare, accept fails even if nobody is waiting.
  for (pollfd listener{fd(), POLLIN, 0};
       memory::uninterrupted([&] { return ::poll(&listener, 1, 0); }) > 0;) {
    descriptor socket = memory::accept_from(fd());
    if (!socket && (errno == EMFILE || errno == ENFILE) && may_use_reserve &&
        std::exchange(reserve_, {}))
      continue;
    if (!socket && (errno == EAGAIN || errno == ECONNABORTED)) continue;
    checked(socket.get(), "accepting a local peer");
    if (auto link = link_socket::admit(std::move(socket), secret_in(address_))) return link;
  }
  return std::nullopt;
}

} // namespace herald::transport::shm
