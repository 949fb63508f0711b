#include "transport/tcp/handshake.hpp"

#include <cstring>

#include "transport/host_scope.hpp"

namespace herald::transport::tcp {

handshake::handshake(memory::socket socket, const credentials& ours, tls_session::role side,
                     encryption policy)
    : link_{std::move(socket)}, policy_(policy) {
  try {
    link_.tls = std::make_unique<tls_session>(fd(), ours, side);
  } catch (const std::runtime_error& failure) {
    throw handshake_failure({failure.what()});
  }
}

/// An alert goes out too, so that the other side learns why it has failed.
void handshake::flush() {
  std::vector<std::byte>& output = link_.tls->output();
  const ssize_t sent =
      output.empty() ? 0 : ::send(fd(), output.data(), output.size(), MSG_NOSIGNAL);
  const int error = sent < 0 ? errno : 0;
  if (link_.tls->trouble()) throw handshake_failure(*link_.tls->trouble());
  if (sent > 0) output.erase(output.begin(), output.begin() + sent);
  if (error == 0 || error == EAGAIN) return;
  throw handshake_failure({std::generic_category().message(error), false,
                           error == EPIPE || error == ECONNRESET, error});
}

bool handshake::await_proof() {
  const bool is_proved = link_.tls->shake_hands();
  flush();
  return is_proved && !wants_room();
}

template <class Record>
std::optional<Record> handshake::receive() {
  static_assert(sizeof(Record) == sizeof input_);
  while (received_ < sizeof(Record)) {
    const std::size_t bytes = link_.tls->read(std::span(input_).subspan(received_));
    flush();
    if (bytes == 0) return std::nullopt;
    received_ += bytes;
  }
  Record record;
  std::memcpy(static_cast<void*>(&record), input_.data(), sizeof record);
  theirs_ = record.grounds;
  hasten_keepalives(link_.socket, record.keepalive_seconds);
  return record;
}

std::optional<connect_request> handshake::await_request() {
  return await_proof() ? receive<connect_request>() : std::nullopt;
}

std::optional<connect_reply> handshake::await_reply() {
  return receive<connect_reply>();
}

/// The other side may have refused this one's certificate, and hung up. Its alert then says more
/// than the failure to send would.
void handshake::send_bytes(std::span<const std::byte> record) {
  link_.tls->encrypt(record, link_.tls->output());
  try {
    flush();
  } catch (const handshake_failure&) {
    link_.tls->output().clear();
    link_.tls->read(input_);
    flush();
    throw;
  }
  if (wants_room()) throw handshake_failure({"it does not read"});
}

/// An address alone proves nothing, since a tunnel may begin at it.
clear_grounds handshake::find_grounds() const {
  if (policy_ == encryption::always) return {};
  return {leads_to_own_address(link_.socket) ? std::hash<std::string>()(host_scope()) : 0,
          policy_ == encryption::off ? 1U : 0U};
}

connection handshake::take_connection() {
  ours_.agrees_with(theirs_) ? link_.tls.reset() : link_.tls->read_ahead();
  return std::move(link_);
}

} // namespace herald::transport::tcp
