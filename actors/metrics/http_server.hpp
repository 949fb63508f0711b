#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "actors/metrics/http_request.hpp"
#include "transport/tcp/socket.hpp"

namespace herald::actors {

/// Serves one document, with one request to a connection. It never waits for a client, and each
/// has a bounded share of memory and time.
class http_server {
public:
  struct document {
    std::string_view path;
    std::string_view media_type;
    std::function<std::string()> write; ///< What it throws becomes a 500.
  };

  /// Throws `std::system_error` if it cannot listen.
  http_server(const transport::tcp::address& where, document served);

  transport::tcp::address address() const { return transport::tcp::address::of(door_.get()); }

  /// Serves until `stop`, and then hangs up on all clients.
  void run();

  /// Frees the port, even if a forked child holds it too. Any thread may call it.
  void stop() const;

private:
  using clock = transport::tcp::clock;
  using shared_text = std::shared_ptr<const std::string>;

  struct client {
    /// In the order in which they make room for newcomers.
    enum class stage { leaving, asking, being_answered };

    memory::socket connection;
    clock::time_point deadline;
    stage now = stage::asking;
    std::string request = {};
    std::string head = {};
    shared_text body = {};
    std::size_t bytes_sent = 0;
  };

  int milliseconds_to_wait(clock::time_point now) const;
  void admit();

  // These return false once the client is done with.
  bool attend_to(client& next);
  bool read_request(client& next);
  static bool write_answer(client& next);

  void prepare_answer(client& next, const http_request& request);
  shared_text recent_document();

  const document served_;
  const memory::descriptor stop_bell_;
  const memory::socket door_;
  clock::time_point door_rests_until_{};
  std::list<client> clients_; ///< Oldest first.
  shared_text latest_;
  clock::time_point stale_at_{};
};

} // namespace herald::actors
