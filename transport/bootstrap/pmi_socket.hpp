#pragma once

#include <sys/socket.h>

#include <condition_variable>
#include <mutex>

#include "memory/os/descriptor.hpp"
#include "transport/bootstrap/pmi_wire.hpp"

namespace herald::transport::pmi {

/// Requests and replies on the socket that the launcher names in `PMI_FD`. Errors name a request's
/// command, and none of its other words.
class launcher_socket {
public:
  explicit launcher_socket(version spoken);

  pid_t launcher() const { return launcher_.pid; }

  /// Asks for the version, which is always done in version 1's form, and returns the reply.
  line greet();

  /// Sends a request, and returns the reply, whose command must be `expected`.
  line call(const std::string& request, std::string_view expected);

  /// The same, but the caller judges the reply's return code.
  line ask(const std::string& request, std::string_view expected);

  /// Waits for all ranks; one thread at a time may. A running runtime may need a peer's address
  /// list while a new one waits in a barrier, which that very peer has yet to reach. So a barrier
  /// does not hold up other requests.
  void barrier();

  /// Takes no lock and awaits no reply.
  void tell(const std::string& request) const { send_line(fd_, request, spoken_); }

  /// The same, but it drops the request rather than wait for room.
  void try_tell(const std::string& request) const { try_send_line(fd_, request); }

private:
  std::string_view barrier_end() const;
  line await(const std::string& request, std::string_view expected, version form);

  const int fd_;
  memory::descriptor
      owner_; ///< Of `fd_`, once that is known to be a socket. Children then lose it.
  const version spoken_;
  ucred launcher_{};

  std::mutex request_mutex_;

  std::mutex replies_mutex_;
  std::condition_variable news_;
  line_reader replies_;
  std::optional<line> barrier_reply_;
  std::optional<line> other_reply_;
  bool reading_ = false;
  bool gone_ = false;
};

} // namespace herald::transport::pmi
