#pragma once

#include "memory/wakeups.hpp"
#include "transport/service.hpp"
#include "transport/tcp/options.hpp"
#include "transport/transport.hpp"

namespace herald::transport::tcp {

struct counters {
  explicit counters(host& owner)
      : links_made(owner.count({"links_made", "TCP connections that became links."})),
        dials_failed(
            owner.count({"dials_failed", "Attempts to connect to an address that failed."})),
        connections_rejected(owner.count(
            {"connections_rejected", "Connections that did not prove the key in time."})),
        writes(owner.count({"writes", "System calls that wrote to links."})),
        read_in_place_bytes(owner.count(
            {"read_in_place_bytes", "Payload that went from a socket straight to its receive."})) {}

  memory::counter links_made;
  memory::counter dials_failed;
  memory::counter connections_rejected;
  memory::counter writes;
  memory::counter read_in_place_bytes;
};

/// What the parts of the tcp transport share.
class workshop : public counters {
public:
  workshop(host& owner, const options& chosen, const counters& meters)
      : counters(meters), home(owner), settings(chosen) {
    home.watch(timer_.get());
  }

  /// Has every part's `on_time` called by `when`. Each then asks again for what it still needs.
  void wake_by(clock::time_point when) {
    if (when >= wake_at_) return;
    wake_at_ = when;
    memory::set_timer(timer_, when - clock::now());
  }

  bool take_timer_event(int fd) {
    if (fd == timer_.get()) wake_at_ = clock::time_point::max();
    return fd == timer_.get();
  }

  host& home;
  const options& settings;

private:
  memory::descriptor timer_ = memory::new_timer();
  clock::time_point wake_at_ = clock::time_point::max();
};

} // namespace herald::transport::tcp
