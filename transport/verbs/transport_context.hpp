#pragma once

#include <set>

#include "memory/os/wakeups.hpp"
#include "transport/control/control_links.hpp"
#include "transport/verbs/rail.hpp"

namespace herald::transport::verbs {

/// The state that all links of the verbs transport share.
struct transport_context {
  host& home() const { return meters->owner; }

  /// Has a peer's link advanced at that time. Times are rounded up, so that links share wake-ups.
  void wake_at(peer_id peer, clock::time_point time) {
    time = std::chrono::ceil<std::chrono::milliseconds>(time);
    if (alarms.empty() || time < alarms.begin()->first)
      memory::set_timer(timer, time - clock::now());
    alarms.emplace(time, peer);
  }

  const options settings; ///< Its `datagrams` are `automatic` only for a job that starts without.
  const std::chrono::nanoseconds peer_timeout;
  const std::chrono::nanoseconds idle_time; ///< After which a control link may be paused.
  const peer_id self;
  const std::shared_ptr<memory_domain> memory;
  control_links control;
  std::optional<counters> meters{};
  std::deque<rail> rails{};
  const memory::descriptor timer = memory::new_timer();
  std::set<std::pair<clock::time_point, peer_id>> alarms{};
};

} // namespace herald::transport::verbs
