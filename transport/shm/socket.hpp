#pragma once

// The Unix socket beside each ring. It carries the descriptors of the ring and of its writer's heap
// once, then serves as the doorbell in both directions, and its end tells that the peer has gone. A
// reader with an event loop sends back that loop's bell, which is quicker to ring and wakes no
// other thread. A doorbell's bytes are zeros. Any other is the `errno` for which a side gives the
// link up.

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "memory/os/descriptor.hpp"
#include "transport/peer.hpp"

namespace herald::transport::shm {

/// The first bytes on a socket, sent by the side that has dialled, with its descriptors attached.
struct greeting {
  /// Changes whenever the ring's layout or the frames' meaning does.
  static constexpr std::uint64_t current_version = 0x34'6d'68'73'64'6c'72'68; // "hrldshm4"

  std::uint64_t version = current_version;
  peer_id sender; ///< If that is foreign, the next two say who it is, and where it listens.
  global_name name{};
  std::array<char, 48> address{};
  std::uint64_t secret = 0;  ///< The listener's. `link_socket::greet` fills it in.
  std::int64_t shortage = 0; ///< If set, no ring will come, and this `errno` says why.
};

class link_socket {
public:
  enum class state {
    quiet,
    greeted,
    no_descriptor, ///< The greeting is here, but this process has no room for what is attached.
    ended,
  };

  /// Connects to a listener of the same user. Throws `std::system_error` on failure.
  static link_socket dial(std::string_view address);

  /// Takes a socket if the process at its other end belongs to this user.
  static std::optional<link_socket> admit(memory::descriptor socket, std::uint64_t secret);

  /// Throws `std::system_error` on failure, and may then be called again.
  void greet(greeting hello, std::span<const int> files) const;

  /// Reads the greeting, if it has come. Anything else ends the socket. With no descriptor for the
  /// first of its files it fills in `hello`, but leaves the greeting to be read again. Later files
  /// are optional.
  state read_greeting(greeting& hello, std::vector<memory::descriptor>& files) const;

  [[gnu::noinline]] void ring() const;

  /// Tells the peer that a shortage, given as an `errno`, ends this link.
  void report_shortage(int error) const;

  /// What the peer has reported so, as of the last `drain`, or 0.
  int peers_shortage() const { return peers_shortage_; }

  /// Sends the peer an eventfd. If it never arrives, the peer goes on ringing this socket.
  void share_loop_bell(const memory::descriptor& bell) const;

  /// Rings the bell that the peer has shared. Returns false if there is none.
  bool ring_loops() const;

  /// Reads and discards the doorbell's bytes. Returns false once the peer has closed its end.
  bool drain();

  /// Makes `drain` return false.
  void hang_up() const { ::shutdown(socket_.get(), SHUT_RDWR); }

  int fd() const { return socket_.get(); }

  /// The peer's process, as this process's PID namespace numbers it, or 0 if it is outside that.
  pid_t process() const { return process_; }

private:
  link_socket(memory::descriptor socket, pid_t process, std::uint64_t secret)
      : socket_(std::move(socket)), process_(process), secret_(secret) {}

  memory::socket socket_;
  memory::descriptor loop_bell_;
  pid_t process_;
  int peers_shortage_ = 0;
  std::uint64_t secret_;
};

/// Equal for two processes that can reach each other's listeners and would let each other in: the
/// same kernel, network namespace and user. Only the first call needs a descriptor, and throws
/// `std::system_error` if there is none.
std::string host_scope();

/// Listens under a name in the abstract namespace, which leaves no file.
class listener {
public:
  /// Takes a random name. Its address also holds a secret that greetings must repeat, because in a
  /// user namespace all unmapped users look alike.
  listener();
  explicit listener(std::string name);

  /// Returns a waiting connection from this user, if there is one. Other users' are closed.
  /// Throws `std::system_error` if one waits and cannot be taken, and it then goes on waiting.
  std::optional<link_socket> accept(bool may_use_reserve = true) const;

  /// Closes the descriptor that is kept in reserve, to make room for another. `restore_reserve` and
  /// `accept` take one again if they can.
  void release_reserve() const { reserve_ = {}; }
  void restore_reserve() const;

  int fd() const { return socket_.get(); }
  const std::string& address() const { return address_; }

private:
  memory::socket socket_;
  std::string address_;
  mutable memory::descriptor reserve_;
};

} // namespace herald::transport::shm
