#include "transport/tcp/handshake.hpp"

#include <cstring>

namespace herald::transport::tcp {
namespace {

[[noreturn]] void fail_with_errno() {
  const int code = errno;
  throw handshake_failure(std::generic_category().message(code), false, code);
}

void check_version(std::uint64_t version) {
  if (version == wire_version) return;
  const bool is_herald = version << 8 == wire_version << 8;
  throw handshake_failure(
      is_herald ? "it speaks another version of Herald's protocol" : "it is not Herald", true);
}

} // namespace

template <class Record>
std::optional<Record> handshake::receive() {
  static_assert(sizeof(Record) <= sizeof input_);
  while (received_ < sizeof(Record)) {
    const ssize_t bytes = ::recv(fd(), &input_[received_], sizeof(Record) - received_, 0);
    if (bytes < 0 && errno == EAGAIN) return std::nullopt;
    if (bytes < 0) fail_with_errno();
    if (bytes == 0) throw handshake_failure("it hung up");
    received_ += static_cast<std::size_t>(bytes);
  }
  received_ = 0;
  Record record;
  std::memcpy(static_cast<void*>(&record), input_.data(), sizeof record);
  return record;
}

void handshake::send_bytes(const void* data, std::size_t bytes) {
  if (::send(fd(), data, bytes, MSG_NOSIGNAL) != static_cast<ssize_t>(bytes)) fail_with_errno();
}

std::optional<connect_request> handshake::await_request() {
  if (!their_nonce_) {
    const std::optional<response> theirs = receive<response>();
    if (!theirs) return std::nullopt;
    check_version(theirs->version);
    if (!secret_.verify(theirs->proof, secret_key::role::dialer, our_nonce_, theirs->nonce)) {
      send(key_block{});
      throw handshake_failure("it has another key", true);
    }
    their_nonce_ = theirs->nonce;
    send(secret_.sign(secret_key::role::acceptor, our_nonce_, *their_nonce_));
  }
  const std::optional<connect_request> theirs = receive<connect_request>();
  if (theirs) hasten_keepalives(socket_, theirs->keepalive_seconds);
  return theirs;
}

std::optional<connect_reply> handshake::await_reply() {
  const std::optional<connect_reply> theirs = receive<connect_reply>();
  if (theirs) hasten_keepalives(socket_, theirs->keepalive_seconds);
  return theirs;
}

bool handshake::await_proof() {
  if (!their_nonce_) {
    const std::optional<challenge> theirs = receive<challenge>();
    if (!theirs) return false;
    check_version(theirs->version);
    their_nonce_ = theirs->nonce;
    send(response{wire_version, our_nonce_,
                  secret_.sign(secret_key::role::dialer, *their_nonce_, our_nonce_)});
  }
  const std::optional<key_block> proof = receive<key_block>();
  if (!proof) return false;
  if (!secret_.verify(*proof, secret_key::role::acceptor, *their_nonce_, our_nonce_))
    throw handshake_failure("it has another key", true);
  return true;
}

} // namespace herald::transport::tcp
