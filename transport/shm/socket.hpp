#pragma once

// The Unix socket beside each ring. It carries the ring's descriptor once, then serves as the
// doorbell in both directions, and its end tells that the peer has gone. A reader with an event
// loop sends back that loop's bell, which is quicker to ring and wakes no other thread.

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "memory/descriptor.hpp"
#include "transport/peer.hpp"

namespace herald::transport::shm {

/// The first bytes on a socket, sent by the ring's writer with the ring's descriptor attached.
struct greeting {
  /// Changes whenever the ring's layout or the frames' meaning does.
  static constexpr std::uint64_t current_version = 0x33'6d'68'73'64'6c'72'68; // "hrldshm3"

  std::uint64_t version = current_version;
  peer_id sender; ///< If that is foreign, the rest says who it is, and where it listens.
  global_name name{};
  std::array<char, 48> address{};
};

class link_socket {
public:
  enum class state { quiet, greeted, ended };

  /// Connects to a listener of the same user. Throws `std::system_error` on failure.
  static link_socket dial(std::string_view address);

  /// The same, and hands it a ring.
  static link_socket dial(std::string_view address, const greeting& hello,
                          const memory::descriptor& ring);

  /// Takes a socket if the process at its other end belongs to this user.
  static std::optional<link_socket> admit(memory::descriptor socket);

  /// Reads the greeting, if it has come. Anything else ends the socket. `ring` stays empty if this
  /// process has no descriptor for it.
  state read_greeting(greeting& hello, memory::descriptor& ring) const;

  [[gnu::noinline]] void ring() const;

  /// Sends the peer an eventfd. If it never arrives, the peer goes on ringing this socket.
  void share_loop_bell(const memory::descriptor& bell) const;

  /// Rings the bell that the peer has shared. Returns false if there is none.
  bool ring_loops() const;

  /// Swallows the rings so far. Returns false once the peer has closed its end.
  bool drain();

  /// Makes `drain` return false.
  void hang_up() const { ::shutdown(socket_.get(), SHUT_RDWR); }

  int fd() const { return socket_.get(); }

  /// The peer's process, or 0 if it is outside this process's PID namespace.
  pid_t process() const { return process_; }

private:
  link_socket(memory::descriptor socket, pid_t process)
      : socket_(std::move(socket)), process_(process) {}

  memory::socket socket_;
  memory::descriptor loop_bell_;
  pid_t process_;
};

/// Equal for two processes that can reach each other's listeners and would let each other in: the
/// same kernel, network namespace and user.
std::string host_scope();

/// Listens under a name in the abstract namespace, which leaves no file.
class listener {
public:
  /// Takes a random name.
  listener();
  explicit listener(std::string name);

  /// Returns a waiting connection from this user, if there is one. Other users' are closed.
  std::optional<link_socket> accept() const;

  int fd() const { return socket_.get(); }
  const std::string& address() const { return address_; }

private:
  memory::socket socket_;
  std::string address_;

  /// Is given up when there is no other descriptor, to learn who is calling and tell it so.
  mutable memory::descriptor reserve_;
};

} // namespace herald::transport::shm
