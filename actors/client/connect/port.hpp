#pragma once

// How the leaders of two jobs that know nothing of each other get a line. The caller comes as a
// service's client. So it is refused at once where nobody listens, and it learns no rank's key
// until the other side has picked up.

#include "actors/client/connect/leader_link.hpp"

namespace herald::actors {

/// Listeners with a key of their own, at which callers wait their turn.
class port_listener {
public:
  /// Throws `std::runtime_error` if it cannot listen.
  explicit port_listener(core& runtime);
  port_listener(const port_listener&) = delete;
  port_listener& operator=(const port_listener&) = delete;
  ~port_listener() { close(); }

  /// All that a caller needs, with the key.
  const std::string& address() const { return address_; }

  leader_link accept(const char* call, time_point deadline) const;

  /// Turns away the callers that wait, and ends `accept` on other threads.
  void close() const;

private:
  core& runtime_;
  std::vector<std::shared_ptr<transport::service>> listeners_;
  std::string address_;
};

/// A caller's stay at a port.
class port_caller {
public:
  /// Throws `std::invalid_argument` for a malformed address, and otherwise `std::runtime_error`.
  port_caller(core& runtime, std::string_view address);
  port_caller(const port_caller&) = delete;
  port_caller& operator=(const port_caller&) = delete;
  ~port_caller();

  leader_link dial(const char* call, time_point deadline) const;

private:
  core& runtime_;
  std::shared_ptr<transport::service> side_ = std::make_shared<transport::service>();
  peer_id host_;
};

} // namespace herald::actors
