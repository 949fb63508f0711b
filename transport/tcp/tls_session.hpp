#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <vector>

#include "transport/credentials.hpp"

struct ssl_st;

namespace herald::transport::tcp {

/// One end of a TLS connection on a nonblocking socket. It reads the socket itself, but leaves
/// what it has to say in a buffer, so writing never fails or waits.
class tls_session {
public:
  enum class role : bool { dialer, acceptor };

  /// Why the connection has ended.
  struct failure {
    std::string cause;
    bool is_lasting = false; ///< Trying again would not help.
    bool hung_up = false;
    int error = 0; ///< The system's, if it was one.
  };

  /// Throws `std::runtime_error`.
  tls_session(int fd, const credentials& ours, role side);
  tls_session(const tls_session&) = delete;
  tls_session& operator=(const tls_session&) = delete;
  ~tls_session();

  /// Goes as far as it can, and returns true once this side has verified the other.
  bool shake_hands();

  /// Gives 0 if nothing more has come yet, or if there is `trouble`.
  std::size_t read(std::span<std::byte> into);

  /// Until this, it takes no more from the socket than the records that it is asked for.
  void read_ahead();

  /// True if the next `read` may give something, though the socket has nothing.
  bool has_more() const;

  /// Adds the records for `text` to `out`.
  void encrypt(std::span<const std::byte> text, std::vector<std::byte>& out);

  /// What the handshake has to say. The owner sends it, and takes it out.
  std::vector<std::byte>& output() { return output_; }

  const std::optional<failure>& trouble() const { return trouble_; }
  std::uint64_t received_bytes() const { return received_bytes_; }

  /// The first alternative name in the other side's certificate, or else its common name.
  std::string peer_name() const;

private:
  struct callbacks;

  void note_failure(int result);

  const int fd_;
  const secret_key secret_;
  const bool uses_key_;
  ssl_st* ssl_;
  std::vector<std::byte> output_;
  std::vector<std::byte>* sink_ = &output_;
  std::uint64_t received_bytes_ = 0;
  std::uint64_t records_under_key_ = 0;
  std::optional<int> socket_error_; ///< 0 for its end.
  std::optional<failure> trouble_;
  bool is_established_ = false;
  bool is_drained_ = true; ///< The last `read` found no whole record.
};

} // namespace herald::transport::tcp
