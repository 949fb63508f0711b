#pragma once

#include "memory/os/wakeups.hpp"
#include "transport/verbs/control_links.hpp"
#include "transport/verbs/rail.hpp"

namespace herald::transport::verbs {

using clock = std::chrono::steady_clock;

/// The state that all links of the verbs transport share.
struct transport_context {
  host& home() const { return meters->owner; }

  /// Has all links advanced by then.
  void wake_by(clock::time_point time) {
    if (time < next_alarm) memory::set_timer(timer, (next_alarm = time) - clock::now());
  }

  const options settings;
  const std::chrono::nanoseconds peer_timeout;
  const peer_id self;
  const std::shared_ptr<memory_domain> memory;
  control_links control;
  std::optional<counters> meters{};
  std::deque<rail> rails{};
  const memory::descriptor timer = memory::new_timer();
  clock::time_point next_alarm = clock::time_point::max();
};

} // namespace herald::transport::verbs
