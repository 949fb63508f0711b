#pragma once

#include "actors/operations/call_report.hpp"
#include "actors/protocols/rpc/callee.hpp"

namespace herald::actors::rpc {

/// Looks now and then at the calls to this runtime. It reports those that last, and disconnects a
/// client that has stalled while it holds more than its budget, or memory that others wait for.
/// It bounds the one-way calls that departed clients have left waiting in the same way.
class stall_watch {
public:
  struct setup {
    actor& owner;
    kernel& shared;
    const network& net;
    const peer_set& peers;
    const transfers& messages;
    const server_set& servers;
    callee& calls_in;
    duration timeout;
  };

  explicit stall_watch(const setup& parts);

  /// Has a look follow soon. An idle runtime takes none.
  void note_change() {
    if (next_look_ == never) [[unlikely]]
      plan_look();
  }

  void on_alarm(time_point now);

private:
  [[gnu::noinline]] void plan_look();
  void look(time_point now);
  void bound_leftovers(const peer& departed, std::size_t& bytes_so_far);
  bool is_in_the_way(const peer& client) const;
  static void add_entries(call_report& report, const peer& caller);

  const setup parts_;
  time_point next_look_ = never;
  memory::counter disconnected_;
  memory::counter argument_bytes_;
  memory::counter reply_bytes_;
};

} // namespace herald::actors::rpc
