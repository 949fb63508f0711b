#pragma once

// A link's Unix socket. It keeps the bounds of what is sent: a greeting from the side that has
// dialled, and then records in both directions. Its end tells that the peer has gone.

#include <sys/types.h>
#include <sys/un.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "memory/os/descriptor.hpp"
#include "transport/shm/fd_message.hpp"
#include "transport/transport.hpp"

namespace herald::transport::shm {

/// The first thing on a socket, sent by the side that has dialled. Its heap may be attached.
struct greeting {
  /// Changes whenever the records, the shared memory or the frames' meaning do.
  static constexpr std::uint64_t current_version = 0x36'6d'68'73'64'6c'72'68; // "hrldshm6"

  std::uint64_t version = current_version;
  peer_id sender; ///< If that is foreign, the next two say who it is, and where it listens.
  global_name name{};
  std::array<char, 48> address{};
  std::uint64_t secret = 0;     ///< The listener's. `link_socket::greet` fills it in.
  std::int64_t shortage = 0;    ///< If set, nothing will follow, and this `errno` says why.
  std::uint64_t precedence = 0; ///< Random. See `link::precedence`.
};

/// Any record also wakes its reader.
struct record {
  enum class kind : std::uint32_t {
    answer,   ///< To a greeting. Its heap may be attached. Number: 1 if it had dialled too.
    shortage, ///< It gives the link up. Number: the `errno`.
    goodbye,  ///< It closes in good order.
    bell,
    blocks,        ///< It offers the attached area for the link's `block_pool`.
    blocks_mapped, ///< Answers that.

    // From the writer of a direction.
    frame,     ///< Number: among the link's frames. The payload follows.
    ring,      ///< It offers the attached ring. Number: its serial.
    ring_left, ///< It will write no more there.
    need_room, ///< It waits for a slot of the inbox.

    // From the reader.
    inbox,       ///< Attached. Number: the id to write it under.
    room,        ///< Answers `need_room`.
    ring_closed, ///< It has refused or closed a ring. Number: its serial.
    loop_bell,   ///< An eventfd that wakes its event loop, and no other thread. Number: likewise.
  };

  kind what;
  std::uint32_t number;
  frame_header header;
};

std::uint64_t random_word();

/// A listener's address, as the kernel takes it.
struct abstract_name {
  explicit abstract_name(std::string_view name);
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t length;
};

class link_socket {
public:
  enum class state { quiet, greeted, ended };

  /// Connects to a listener of the same user. Throws `std::system_error` on failure.
  static link_socket dial(std::string_view address);

  /// Takes a socket if the process at its other end belongs to this user.
  static std::optional<link_socket> admit(memory::descriptor socket, std::uint64_t secret);

  /// Throws `std::system_error` on failure, and may then be called again.
  void greet(greeting hello, std::span<const int> files) const;

  /// Reads the greeting, if it has come. Anything else ends the socket.
  state read_greeting(greeting& hello, fd_message& got) const;

  /// These return false on failure, and `errno` then says why.
  bool send(std::span<const std::byte> bytes) const { return send_fd_message(fd(), bytes, {}); }
  bool send(const record& head, std::span<const int> files = {}) const {
    return send_fd_message(fd(), std::as_bytes(std::span(&head, 1)), files);
  }

  /// Sends a record that must not be lost, even if frames have filled the socket.
  void tell(record::kind what, std::uint32_t number = 0) const;

  /// Returns whether the peer will wake, as it does for a full socket too.
  [[gnu::noinline]] bool ring() const {
    return send({record::kind::bell, 0, {}}) || errno == EAGAIN;
  }

  /// Gives no bytes once the peer has closed its end, and all that it sent has been read.
  fd_message receive(std::span<std::byte> into) const;

  /// Makes `receive` come to an end.
  void hang_up() const { ::shutdown(socket_.get(), SHUT_RDWR); }

  int fd() const { return socket_.get(); }

  /// The peer's process, as this process's PID namespace numbers it, or 0 if it is outside that.
  pid_t process() const { return process_; }

private:
  link_socket(memory::descriptor socket, pid_t process, std::uint64_t secret)
      : socket_(std::move(socket)), process_(process), secret_(secret) {}

  memory::socket socket_;
  pid_t process_;
  std::uint64_t secret_;
};

/// A listener's address with a secret that serves only this client. It ends in `#index.generation`.
std::string address_for_client(std::string_view address, peer_id client);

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
  /// `accept` take one again if they can, and the first says whether there is one.
  void release_reserve() const { reserve_ = {}; }
  bool restore_reserve() const;

  int fd() const { return socket_.get(); }
  const std::string& address() const { return address_; }

private:
  memory::socket socket_;
  std::string address_;
  mutable memory::descriptor reserve_;
};

} // namespace herald::transport::shm
