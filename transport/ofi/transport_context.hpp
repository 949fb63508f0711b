#pragma once

#include <list>

#include "transport/control/control_links.hpp"
#include "transport/ofi/copy.hpp"
#include "transport/ofi/frame_reader.hpp"
#include "transport/ofi/watcher.hpp"

namespace herald::transport::ofi {

using clock = std::chrono::steady_clock;

/// The state that all links of the ofi transport share.
struct transport_context {
  transport_context(host& owner, endpoint& own, message_buffers& memory, control_links& links,
                    bool holds)
      : home(owner), fabric(own), buffers(memory), control(links), may_hold(holds) {}

  /// Has the links that are not at rest advanced by then.
  void wake_by(clock::time_point time) {
    if (time < next_alarm) memory::set_timer(timer, (next_alarm = time) - clock::now());
  }

  host& home;
  endpoint& fabric;
  message_buffers& buffers;
  control_links& control;
  const bool may_hold; ///< There is a thread that sends held frames in the end.
  watcher watch{fabric, home};
  const memory::descriptor timer = memory::new_timer();
  clock::time_point next_alarm = clock::time_point::max();
  std::uint64_t polls = 1;
  std::uint64_t times_emptied = 0; ///< Polls that have found no completion.
  std::size_t copies_posted = 0;
  frame_reader::directory readers;
  std::list<copy> abandoned; ///< The provider may still use their contexts.

  memory::counter sends = home.count({"sends", "Messages that it has given to the provider."});
  memory::counter reads_and_writes = home.count({"reads_and_writes", "Its RMA operations."});
  memory::counter refusals =
      home.count({"refusals", "Times that the provider had no room, and said to try again."});
};

} // namespace herald::transport::ofi
