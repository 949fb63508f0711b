#pragma once

#include <functional>
#include <list>
#include <memory>

#include "transport/tcp/handshake.hpp"
#include "transport/tcp/transport_context.hpp"

namespace herald::transport::tcp {

/// Accepts connections, runs their handshakes, and passes on those that prove the key. One that
/// fails or stalls is closed, and affects no other.
class acceptor {
public:
  /// Replies to a connection request, and takes the socket if it becomes a link. It may throw
  /// `handshake_failure`. If `shortage` is set, that `errno` keeps this side from taking the
  /// socket.
  using request_callback = std::function<void(const std::shared_ptr<service>&, handshake&,
                                              const connect_request&, int shortage)>;

  acceptor(transport_context& context, request_callback receive)
      : context_(context), receive_(std::move(receive)) {}

  /// Accepts on a service's listening socket until that is shut down.
  void add(std::shared_ptr<service> listener);

  /// Returns false if `fd` is not one of its own.
  bool on_readable(int fd);
  void on_time(clock::time_point now);

  void close();

private:
  struct pending_connection {
    std::shared_ptr<service> listener;
    handshake talk;
    clock::time_point since;
    int shortage; ///< If set, an `errno`: it was accepted only by closing the reserve descriptor.
  };

  /// Returns false once the listener has been shut down.
  bool accept_from(const std::shared_ptr<service>& listener);
  void accept_from_all();
  void begin_handshake(const std::shared_ptr<service>& listener, memory::socket socket,
                       int shortage);
  bool has_waited_too_long(const service& listener);
  bool make_room();
  void continue_handshake(std::list<pending_connection>::iterator next);
  void reject(std::list<pending_connection>::iterator unwanted);

  transport_context& context_;
  request_callback receive_;
  std::vector<std::shared_ptr<service>> listeners_;
  std::list<pending_connection> pending_; ///< The oldest comes first.
  bool has_queue_ = false;                ///< Connections are waiting in the kernel for room.

  /// Since when there has been no descriptor for them.
  std::optional<clock::time_point> starved_since_;
};

} // namespace herald::transport::tcp
