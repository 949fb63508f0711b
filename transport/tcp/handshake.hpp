#pragma once

// How a connection begins. First comes TLS, in which both sides prove a key or show certificates.
// Then two records of a fixed size follow under its protection:
//
//   dialer   -> request   its rank and how many links the two have had, or its global name, or that
//                         it is an inquiry, or a client's introduction
//   acceptor -> reply     whether this becomes the link, and the service's introduction
//
// Each record says on what grounds its sender would do without encryption. If the two agree, frames
// follow in the clear. The dialer sends its request only on a connection whose other end it has
// verified, so it may try several addresses at once.

#include <optional>
#include <stdexcept>

#include "transport/tcp/connection.hpp"
#include "transport/tcp/options.hpp"

namespace herald::transport::tcp {

enum class answer : std::uint32_t {
  accepted,
  use_ours, ///< The acceptor has dialled too, and its connection is to be the link.
  refused,
};

/// One side's grounds for doing without encryption.
struct clear_grounds {
  bool agrees_with(const clear_grounds& other) const {
    return (trusts_network != 0 && other.trusts_network != 0) || (host != 0 && host == other.host);
  }

  std::uint64_t host = 0; ///< Names this side's, if the other end has one of its addresses.
  std::uint64_t trusts_network = 0;
};

/// The dialer's request, or the acceptor's reply.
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

  /// If set, this side lacks a descriptor or memory, and has used its reserve only to say so. It is
  /// an `errno`.
  std::int32_t shortage = 0;

  std::int32_t keepalive_seconds = 0; ///< How often this side needs to hear from the other's host.

  std::array<char, 116> note{};
  clear_grounds grounds;
  std::uint64_t max_message_bytes = 0; ///< In a service's reply.
};

using connect_request = connect_message<std::uint32_t>;
using connect_reply = connect_message<answer>;

/// Ends one connection. Its text gives the cause, and follows the other side's address in a
/// message.
struct handshake_failure : std::runtime_error {
  explicit handshake_failure(tls_session::failure why)
      : runtime_error(why.cause), details(std::move(why)) {}

  tls_session::failure details;
};

/// One end of a connection that is not yet a link. Its calls throw `handshake_failure`. They go on
/// when the socket is readable, and when it has room if `wants_room`.
class handshake {
public:
  handshake(memory::socket socket, const credentials& ours, tls_session::role side,
            encryption policy);

  int fd() const { return link_.fd(); }
  bool wants_room() const { return !link_.tls->output().empty(); }
  std::uint64_t received_bytes() const { return link_.tls->received_bytes(); }
  std::string peer_name() const { return link_.tls->peer_name(); }

  /// Returns true once the other side has proved who it is.
  bool await_proof();

  std::optional<connect_request> await_request();
  std::optional<connect_reply> await_reply();

  /// A new connection always has room for it.
  template <class Word>
  void send(connect_message<Word> own) {
    own.keepalive_seconds = keepalive_seconds(link_.socket);
    own.grounds = ours_ = find_grounds();
    send_bytes(std::as_bytes(std::span(&own, 1)));
  }

  /// Follows both records.
  connection take_connection();

private:
  /// Reads no further than the record's end, since frames may follow.
  template <class Record>
  std::optional<Record> receive();

  clear_grounds find_grounds() const;
  void send_bytes(std::span<const std::byte> record);
  void flush();

  connection link_;
  encryption policy_;
  clear_grounds ours_;
  clear_grounds theirs_;
  std::array<std::byte, sizeof(connect_request)> input_{};
  std::size_t received_ = 0;
};

} // namespace herald::transport::tcp
