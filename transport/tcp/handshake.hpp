#pragma once

// How a connection begins. Every record has a fixed size, so a stranger can make nothing grow.
//
//   acceptor -> challenge   version, nonce
//   dialer   -> response    version, nonce, proof over both nonces
//   acceptor -> proof       its own proof, or zeros if the dialer's was wrong
//   dialer   -> claim       its rank, its global name, that it is an inquiry, or a client's
//                           introduction
//   acceptor -> verdict     whether this becomes the link, and the service's introduction
//
// The dialer proves first, so a stranger who connects gets nothing to guess the key against. It
// makes its claim only on a connection whose proof it has seen, so it may try several addresses at
// once.

#include <optional>
#include <stdexcept>

#include "transport/tcp/key.hpp"
#include "transport/tcp/socket.hpp"

namespace herald::transport::tcp {

/// Changes whenever these records, the link's framing, the frames' meaning or the verbs transport's
/// records do. It also differs between byte orders.
inline constexpr std::uint64_t wire_version = 0x33'70'63'74'64'6c'72'68; // "hrldtcp3"

struct challenge {
  std::uint64_t version;
  block nonce;
};

struct response {
  std::uint64_t version;
  block nonce;
  block proof;
};

enum class answer : std::uint32_t {
  accepted,
  use_ours, ///< The acceptor has dialled too, and its connection is to be the link.
  refused,
};

/// A claim or a verdict.
template <class Word>
struct statement {
  statement() = default;
  statement(Word given, std::string_view text) : word(given) {
    text.copy(note.data(), note.size());
  }

  std::string_view introduction() const {
    const std::string_view all(note.data(), note.size());
    return all.substr(0, all.find('\0'));
  }

  Word word{};
  std::array<char, 124> note{};
};

using claim = statement<std::uint32_t>;
using verdict = statement<answer>;

/// Ends one connection. It says why, in words that follow the other side's address.
struct handshake_failure : std::runtime_error {
  explicit handshake_failure(const std::string& cause, bool lasting = false, int code = 0)
      : runtime_error(cause), permanent(lasting), error(code) {}

  bool permanent; ///< Trying again would not help.
  int error;      ///< The system's, if it was one.
};

/// One end of a connection that is not yet a link. Its calls throw `handshake_failure`.
class handshake {
public:
  handshake(memory::socket connection, const key& secret)
      : socket_(std::move(connection)), secret_(secret) {}

  int fd() const { return socket_.get(); }
  bool has_met_herald() const { return their_nonce_.has_value(); }
  memory::socket take_socket() { return std::move(socket_); }

  // The acceptor's steps.
  void send_challenge() { send(challenge{wire_version, our_nonce_}); }
  std::optional<claim> await_claim();

  // The dialer's.
  bool await_proof();
  std::optional<verdict> await_verdict() { return receive<verdict>(); }

  /// The records are so small that a new connection always has room for them.
  template <class Record>
  void send(const Record& record) {
    send_bytes(&record, sizeof record);
  }

private:
  /// Reads no further than the record's end, since frames may follow.
  template <class Record>
  std::optional<Record> receive();

  void send_bytes(const void* data, std::size_t bytes);

  memory::socket socket_;
  key secret_;
  block our_nonce_ = random_block();
  std::optional<block> their_nonce_; ///< Set once this side has sent its proof.
  std::array<std::byte, sizeof(claim)> input_{};
  std::size_t received_ = 0;
};

} // namespace herald::transport::tcp
