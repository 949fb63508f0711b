#include "transport/bootstrap/name_service.hpp"

#include <poll.h>

#include <fmt/core.h>

#include "transport/secret_key.hpp"

namespace herald::transport {
namespace {

constexpr std::uint64_t closing_tag = 1;

/// Every user can list the sockets, and a name may be longer than a socket's. So it is a digest.
std::string socket_for(std::string_view name) {
  return fmt::format("herald-name-{}-{}", ::geteuid(), secret_key::from_passphrase(name).hex());
}

} // namespace

name_service::name_service() {
  memory::change_epoll(set_, EPOLL_CTL_ADD, closing_.get(), EPOLLIN, closing_tag);
}

bool name_service::post(std::string_view name, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  try {
    entry added{shm::listener(socket_for(name)), std::string(text)};
    memory::change_epoll(set_, EPOLL_CTL_ADD, added.listener.fd(), EPOLLIN | EPOLLET);
    entries_.emplace(name, std::move(added));
    return true;
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::address_in_use) return false;
    throw;
  }
}

bool name_service::withdraw(std::string_view name, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(name);
  if (found == entries_.end() || found->second.text != text) return false;
  entries_.erase(found);
  return true;
}

/// An answer is the text with its final zero, so that even an empty one differs from a hang-up.
void name_service::serve() {
  for (epoll_event event{}; event.data.u64 != closing_tag;) {
    ::epoll_wait(set_.get(), &event, 1, -1);
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, posted] : entries_) {
      try {
        while (const std::optional<shm::link_socket> asker = posted.listener.accept())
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
    std::array<char, name_service::max_text_bytes + 1> text{};
    if (::recv(line.fd(), text.data(), text.size() - 1, 0) <= 0) return std::nullopt;
    return text.data();
  } catch (const std::system_error& failure) {
    if (failure.code() == std::errc::connection_refused) return std::nullopt;
    throw;
  }
}

} // namespace herald::transport
