#pragma once

#include <string>

#include <herald/communicator.hpp>

namespace herald {

namespace detail {
class endpoint_state;
} // namespace detail

/// Paths of PEM files, with which the two sides prove who they are in place of a key.
struct certificate_files {
  std::string certificate{}; ///< This side's, followed by any intermediate ones.
  std::string private_key{}; ///< It must not be encrypted.
  std::string authorities{}; ///< One of these must have signed the other side's certificate.
};

struct listen_options {
  /// What a client must prove that it knows. It has at least 16 bytes, and `herald key` makes one.
  std::string_view key{};
  certificate_files certificates{};

  /// The most that a client may send in one message, call or item.
  std::size_t max_message_bytes = std::size_t{256} << 20;
};

struct connect_options {
  std::string_view key{};

  /// For so long, a failure is followed by another try, after a pause that doubles up to 2 s. Then
  /// it gives up, though the first try has at least 1 s. A wrong key is not tried again.
  std::chrono::steady_clock::duration retry_for{};

  certificate_files certificates{};

  /// The name that the service's certificate must have, if that is not the host in its address.
  std::string server_name{};
};

/// A peer has come to an endpoint or gone from it, or a rank has failed.
struct peer_event {
  int rank = 0;

  /// Set if it has gone: to `errc::peer_closed` if that was in good order. All that it sent has
  /// come by then.
  std::optional<error> left;
};

/// One side of a service: all of its clients, or one client's connection to it.
///
/// Copies share it, and any thread may use it. It closes when the last of them is destroyed.
class HERALD_API endpoint {
public:
  /// An empty endpoint, which may only be assigned to or destroyed.
  endpoint() = default;

  /// For messages, calls and a `server`, but not for collectives. The service is rank 0.
  ///
  /// At the service, each client has a positive rank, which its messages and events give. Those are
  /// not dense, so `size()` is only a bound. A client is rank 1 to itself, and reaches no other.
  communicator peers() const;

  /// The service's address. If it asked for port 0, this has the one that it got.
  const std::string& address() const;

  /// The next coming or going of a peer. A client hears only that its service has gone. Until a
  /// service first calls this, it forgets the clients that have both come and gone.
  operation<peer_event> async_event() const;

  /// Ends one client's connection in good order.
  void disconnect(int rank) const;

  /// Turns new clients away and frees the address. Those that are connected stay.
  void stop_listening() const;

  /// Ends all connections in good order. Completed sends still arrive, and detached ones get
  /// `HERALD_STOP_TIMEOUT` to do so. Other operations that are pending fail, as do all later ones.
  void close() const noexcept;

private:
  friend detail::access;

  explicit endpoint(std::shared_ptr<detail::endpoint_state> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::endpoint_state> state_;
};

namespace detail {

HERALD_API result<endpoint> take_as(operation_state* work, std::type_identity<endpoint>);
HERALD_API result<peer_event> take_as(operation_state* work, std::type_identity<peer_event>);

} // namespace detail
} // namespace herald
