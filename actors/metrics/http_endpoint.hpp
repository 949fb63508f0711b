#pragma once

#include <optional>
#include <thread>

#include "actors/kernel/hooks.hpp"
#include "actors/metrics/http_server.hpp"
#include "memory/counters/counter_page.hpp"

namespace herald::actors {

/// A rank's part in serving `/metrics`. The first of a job's ranks on a host serves for all of
/// them. It reads their pages as the tools do, on a thread of its own, so it needs no actor's turn.
class http_endpoint {
public:
  /// `where` is `host:port`. If that cannot be had, the rank that was to serve logs why.
  http_endpoint(const std::string& where, const std::string& job, memory::counter_page& page,
                const thread_starter& start_thread, const log_sink& log);
  http_endpoint(const http_endpoint&) = delete;
  http_endpoint& operator=(const http_endpoint&) = delete;
  ~http_endpoint();

  /// Frees the port at once, and waits for nothing.
  void stop() noexcept;

private:
  memory::descriptor claim_; ///< Kept after a failure too, so that no other rank warns again.
  std::optional<http_server> server_;
  std::unique_ptr<memory::counter_row> address_shown_;
  std::thread thread_;
};

} // namespace herald::actors
