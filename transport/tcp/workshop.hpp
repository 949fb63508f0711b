#pragma once

#include <optional>

#include "memory/wakeups.hpp"
#include "transport/service.hpp"
#include "transport/tcp/options.hpp"
#include "transport/transport.hpp"

namespace herald::transport::tcp {

/// What the parts of the tcp transport share.
class workshop {
public:
  workshop(host& owner, const options& chosen)
      : home(owner),
        settings(chosen),
        links_made(owner.count("links_made")),
        dials_failed(owner.count("dials_failed")),
        connections_rejected(owner.count("connections_rejected")),
        writes(owner.count("writes")),
        bytes_read_in_place(owner.count("bytes_read_in_place")) {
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
  memory::counter links_made;
  memory::counter dials_failed;
  memory::counter connections_rejected;
  memory::counter writes;
  memory::counter bytes_read_in_place;

private:
  memory::descriptor timer_ = memory::new_timer();
  clock::time_point wake_at_ = clock::time_point::max();
};

} // namespace herald::transport::tcp
