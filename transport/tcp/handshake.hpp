#pragma once

// How a connection begins. Every record has a fixed size, so a stranger can make nothing grow.
//
//   acceptor -> challenge   version, nonce
//   dialer   -> response    version, nonce, proof over both nonces
//   acceptor -> proof       its own proof, or zeros if the dialer's was wrong
//   dialer   -> request     its rank, its global name, that it is an inquiry, or a client's
//                           introduction
//   acceptor -> reply       whether this becomes the link, and the service's introduction
//
// The dialer proves first, so a stranger who connects gets nothing to guess the key against. It
// sends its request only on a connection whose proof it has seen, so it may try several addresses
// at once.

#include <optional>
#include <stdexcept>

#include "transport/secret_key.hpp"
#include "transport/tcp/socket.hpp"

namespace herald::transport::tcp {

/// Changes whenever these records, the link's framing, the frames' meaning or the verbs transport's
/// records do. It also differs between byte orders.
inline constexpr std::uint64_t wire_version = 0x34'70'63'74'64'6c'72'68; // "hrldtcp4"

struct challenge {
  std::uint64_t version;
  key_block nonce;
};

struct response {
  std::uint64_t version;
  key_block nonce;
  key_block proof;
};

enum class answer : std::uint32_t {
  accepted,
  use_ours, ///< The acceptor has dialled too, and its connection is to be the link.
  refused,
};

/// The last two records of a handshake: the dialer's request, and the acceptor's reply.
template <class Word>
struct connect_message {
  connect_message() = default;
  connect_message(Word given, std::string_view text) : word(given) {
    text.copy(note.data(), note.size());
  }

  std::string_view introduction() const {
    const std::string_view all(note.data(), note.size());
    return all.substr(0, all.find('\0'));
  }

  Word word{};

  /// If set, this side has lacked a descriptor for too long, and has used its reserve only to say
  /// so. It is an `errno`.
  std::int32_t shortage = 0;

  std::int32_t keepalive_seconds = 0; ///< How often this side needs to hear from the other's host.

  std::array<char, 116> note{};
};

using connect_request = connect_message<std::uint32_t>;
using connect_reply = connect_message<answer>;

/// Ends one connection. Its text gives the cause, and follows the other side's address in a
/// message.
struct handshake_failure : std::runtime_error {
  explicit handshake_failure(const std::string& cause, bool lasting = false, int code = 0)
      : runtime_error(cause), permanent(lasting), error(code) {}

  bool permanent; ///< Trying again would not help.
  int error;      ///< The system's, if it was one.
};

/// One end of a connection that is not yet a link. Its calls throw `handshake_failure`.
class handshake {
public:
  handshake(memory::socket connection, const secret_key& secret)
      : socket_(std::move(connection)), secret_(secret) {}

  int fd() const { return socket_.get(); }
  bool has_met_herald() const { return their_nonce_.has_value(); }
  memory::socket take_socket() { return std::move(socket_); }

  // The acceptor's steps.
  void send_challenge() { send(challenge{wire_version, our_nonce_}); }
  std::optional<connect_request> await_request();

  // The dialer's.
  bool await_proof();
  std::optional<connect_reply> await_reply();

  /// The records are so small that a new connection always has room for them.
  template <class Record>
  void send(const Record& record) {
    send_bytes(&record, sizeof record);
  }

  template <class Word>
  void send(connect_message<Word> own) {
    own.keepalive_seconds = keepalive_seconds(socket_);
    send_bytes(&own, sizeof own);
  }

private:
  /// Reads no further than the record's end, since frames may follow.
  template <class Record>
  std::optional<Record> receive();

  void send_bytes(const void* data, std::size_t bytes);

  memory::socket socket_;
  secret_key secret_;
  key_block our_nonce_ = random_block();
  std::optional<key_block> their_nonce_; ///< Set once this side has sent its proof.
  std::array<std::byte, sizeof(connect_request)> input_{};
  std::size_t received_ = 0;
};

} // namespace herald::transport::tcp
