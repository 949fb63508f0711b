#include "transport/bootstrap/name_board.hpp"

#include <poll.h>

#include <fmt/core.h>

#include "transport/tcp/key.hpp"

namespace herald::transport {
namespace {

constexpr std::uint64_t closing_tag = 1;

/// Every user can list the sockets, and a name may be longer than a socket's. So it is a digest.
std::string socket_for(std::string_view name) {
  return fmt::format("herald-name-{}-{}", ::geteuid(), tcp::key::from_passphrase(name).hex());
}

} // namespace

name_board::name_board() {
  memory::change_epoll(set_, EPOLL_CTL_ADD, closing_.get(), EPOLLIN, closing_tag);
}

bool name_board::post(std::string_view name, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  try {
    notice added{shm::listener(socket_for(name)), std::string(text)};
    memory::change_epoll(set_, EPOLL_CTL_ADD, added.door.fd(), EPOLLIN | EPOLLET);
    notices_.emplace(name, std::move(added));
    return true;
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::address_in_use) return false;
    throw;
  }
}

bool name_board::withdraw(std::string_view name, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  const auto found = notices_.find(name);
  if (found == notices_.end() || found->second.text != text) return false;
  notices_.erase(found);
  return true;
}

/// An answer is the text with its final zero, so that even an empty one differs from a hang-up.
void name_board::serve() {
  for (epoll_event event{}; event.data.u64 != closing_tag;) {
    ::epoll_wait(set_.get(), &event, 1, -1);
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, posted] : notices_) {
      try {
        while (const std::optional<shm::link_socket> asker = posted.door.accept())
          ::send(asker->fd(), posted.text.c_str(), posted.text.size() + 1, MSG_NOSIGNAL);
      } catch (const std::system_error&) {
        // There is no descriptor for it now. It waits for the next asker, or gives up.
      }
    }
  }
}

std::optional<std::string> look_up(std::string_view name, std::chrono::milliseconds patience) {
  try {
    const shm::link_socket line = shm::link_socket::dial(socket_for(name));
    pollfd answer{line.fd(), POLLIN, 0};
    if (memory::uninterrupted(
            [&] { return ::poll(&answer, 1, static_cast<int>(patience.count())); }) <= 0)
      throw std::system_error(ETIMEDOUT, std::generic_category(), "waiting for its process");
    std::array<char, name_board::max_text_bytes + 1> text{};
    if (::recv(line.fd(), text.data(), text.size() - 1, 0) <= 0) return std::nullopt;
    return text.data();
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::connection_refused) return std::nullopt;
    throw;
  }
}

} // namespace herald::transport
