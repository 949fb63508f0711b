#pragma once

// The name service behind MPI_Publish_name, for one user's processes on one host. Each name is an
// abstract Unix socket of the process that posts it. So the kernel keeps names unique, and takes
// them away with their process, however that ends. Each side checks the other's user.

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "memory/os/wakeups.hpp"
#include "transport/shm/socket.hpp"

namespace herald::transport {

/// The names that this process has posted. Any thread may call it.
class name_service {
public:
  static constexpr std::size_t max_text_bytes = 4096;

  name_service();

  /// Returns false if the name is taken. Throws `std::system_error` on other failures.
  bool post(std::string_view name, std::string_view text);

  /// Returns false unless this process has posted that text under that name.
  bool withdraw(std::string_view name, std::string_view text);

  /// Answers look-ups until `close`.
  void serve();
  void close() const { memory::ring(closing_); }

private:
  struct entry {
    shm::listener listener;
    std::string text;
  };

  const memory::descriptor set_ = memory::new_epoll();
  const memory::descriptor closing_ = memory::new_bell();
  std::mutex mutex_;
  std::map<std::string, entry, std::less<>> entries_;
};

/// Nothing if no process has posted the name. Throws `std::system_error` if the one that has
/// belongs to another user, or does not answer within `patience`.
std::optional<std::string> look_up(std::string_view name, std::chrono::milliseconds patience);

} // namespace herald::transport
