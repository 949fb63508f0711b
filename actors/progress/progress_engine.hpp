#pragma once

#include <optional>

#include "actors/network/network.hpp"
#include "actors/network/watch_set.hpp"
#include "actors/progress/sleepers.hpp"

namespace herald::actors {

// Both messages are only ever lent. If the turn is taken, its holder is doing the work.

/// Takes the events that are there now.
struct look_for_events {
  static constexpr bool may_block = true;

  /// Set by a spinner, for which the engine looks less and less often while nothing comes. It then
  /// says here whether that has gone on for long.
  bool* is_quiet = nullptr;
};

/// Blocks until an event comes, or until the sleeper is woken.
struct wait_for_events {
  static constexpr bool may_block = true;
  sleepers::slot* sleeper;
  std::optional<duration> timeout;
};

/// Has each actor whose alarm is due run it.
void ring_alarms(kernel& shared);

/// The actor that takes events from the epoll set, and turns them into messages and alarms.
///
/// It is the one actor whose holder may block: a caller keeps this turn while it sleeps in the
/// epoll set. So no actor ever sends it a data message.
class progress_engine final : public actor {
public:
  /// `shares_watch` says that the runtime's thread sleeps on the epoll set too.
  progress_engine(kernel& shared, const network& net, watch_set& watches, bool shares_watch);

  [[gnu::noinline]] void handle(const look_for_events& message);
  [[gnu::noinline]] void handle(const wait_for_events& message);

  /// It ends last, and tells every waiter that the runtime has halted.
  void on_stop() noexcept override;

private:
  bool dispatch(std::span<const watch_set::event> events);

  const network& net_;
  watch_set& watches_;
  const bool shares_watch_;
  time_point next_look_;
  duration look_interval_{};
  memory::counter events_;
};

} // namespace herald::actors
