#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "memory/os/descriptor.hpp"
#include "transport/ip_address.hpp"

namespace herald::actors {

/// Serves one document through Boost.Beast, with one request to a connection. It never waits for a
/// client, and each has a bounded share of memory and time.
class http_server {
public:
  struct document {
    std::string_view path;
    std::string_view media_type;
    std::function<std::string()> write; ///< What it throws becomes a 500.
  };

  /// Throws an exception that says why if it cannot listen.
  http_server(const transport::ip_address& where, document served);
  http_server(const http_server&) = delete;
  http_server& operator=(const http_server&) = delete;
  ~http_server();

  transport::ip_address address() const { return transport::ip_address::of(listener_.get()); }

  /// Serves until `stop`, and then hangs up on all clients.
  void run();

  /// Frees the port, even if a forked child holds it too. Any thread may call it.
  void stop() const;

private:
  class event_loop;

  const memory::socket listener_; ///< Empty in a forked child.
  std::unique_ptr<event_loop> loop_;
};

} // namespace herald::actors
