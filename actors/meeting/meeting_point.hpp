#pragma once

// How the leaders of two jobs that know nothing of each other get a line. The caller comes as a
// service's guest. So it is refused at once where nobody listens, and it learns no rank's key until
// the other side has picked up.

#include "actors/meeting/line.hpp"

namespace herald::actors {

/// Doors with a key of their own, at which callers wait their turn.
class meeting_point {
public:
  /// Throws `std::runtime_error` if it cannot listen.
  explicit meeting_point(core& runtime);
  meeting_point(const meeting_point&) = delete;
  meeting_point& operator=(const meeting_point&) = delete;
  ~meeting_point() { close(); }

  /// All that a caller needs, with the key.
  const std::string& address() const { return address_; }

  line pick_up(const char* call, time_point deadline) const;

  /// Turns away the callers that wait, and ends `pick_up` on other threads.
  void close() const;

private:
  core& runtime_;
  std::vector<std::shared_ptr<transport::service>> doors_;
  std::string address_;
};

/// A caller's stay at a meeting point.
class visit {
public:
  /// Throws `std::invalid_argument` for a malformed address, and otherwise `std::runtime_error`.
  visit(core& runtime, std::string_view address);
  visit(const visit&) = delete;
  visit& operator=(const visit&) = delete;
  ~visit();

  line dial(const char* call, time_point deadline) const;

private:
  core& runtime_;
  std::shared_ptr<transport::service> side_ = std::make_shared<transport::service>();
  peer_id host_;
};

} // namespace herald::actors
