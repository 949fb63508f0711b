#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "actors/kernel/clock.hpp"
#include "memory/os/descriptor.hpp"

namespace herald::actors {

/// The kernel's side of waiting: the one epoll set that holds every transport's descriptors, and
/// the means to wake whoever sleeps on it. The kernel serialises these calls, so any thread may
/// make them.
///
/// The runtime's thread sleeps on an outer set that contains the main one. A caller who goes to
/// sleep mutes that link, so that an event wakes it alone. Nothing is handed over per message.
class watch_set {
public:
  struct event {
    unsigned transport;
    int fd;
  };

  /// Stands for a transport in the event that says that the alarm has gone off.
  static constexpr unsigned alarm = ~0U;

  /// The same for a tool that calls.
  static constexpr unsigned tool = alarm - 1;

  explicit watch_set(const memory::descriptor& alarm_timer);

  /// Reports `fd` now if it is readable, and each time that more comes.
  void add(unsigned transport, int fd) const;
  void remove(int fd) const;

  /// Says whether to report also that `fd` has room to write.
  void report_room(unsigned transport, int fd, bool wanted) const;

  /// Wakes the thread that watches: a sleeping caller, or else the runtime's thread.
  void ring() const;

  /// Waits up to `timeout`, or without end, and returns the transports' events. They are valid
  /// until the next call, so only one thread at a time may make this one.
  std::span<const event> collect(std::optional<duration> timeout);

  // For event queues, which put these in epoll sets of their own.
  const memory::descriptor& loop_bell() const { return loop_bell_; }
  const memory::descriptor& main_set() const { return main_; }

  // For the runtime's thread.
  void background_sleep() const;
  void mute_background(bool muted) const;
  void wake_background_after(duration delay) const;

private:
  memory::descriptor main_;
  memory::descriptor bell_;
  memory::descriptor loop_bell_;
  memory::descriptor outer_;
  memory::descriptor timer_;
  std::array<event, 64> events_{};
};

} // namespace herald::actors
