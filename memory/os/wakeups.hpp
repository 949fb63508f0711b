#pragma once

// The kernel objects that threads wait on.

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "memory/os/descriptor.hpp"

namespace herald::memory {

inline descriptor new_epoll() {
  return descriptor(checked(::epoll_create1(EPOLL_CLOEXEC), "creating an epoll set"));
}

inline void change_epoll(const descriptor& set, int command, int fd, std::uint32_t events,
                         std::uint64_t tag = 0) {
  epoll_event entry{.events = events, .data = {.u64 = tag}};
  checked(::epoll_ctl(set.get(), command, fd, &entry), "changing an epoll set");
}

/// A doorbell: an eventfd that is never read. Each `ring` is one edge-triggered event in every
/// epoll set that holds it.
inline descriptor new_bell() {
  return descriptor(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "creating an eventfd"));
}

inline void ring(const descriptor& bell) {
  ::eventfd_write(bell.get(), 1);
}

/// A timerfd that is never read, so it must be watched edge-triggered.
inline descriptor new_timer() {
  return descriptor(checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "creating a timer"));
}

inline void set_timer(const descriptor& timer, std::chrono::nanoseconds delay) {
  delay = std::max(delay, std::chrono::nanoseconds(1)); // Zero would disarm it.
  const auto seconds = std::chrono::floor<std::chrono::seconds>(delay);
  const itimerspec once{.it_interval = {},
                        .it_value = {seconds.count(), (delay - seconds).count()}};
  ::timerfd_settime(timer.get(), 0, &once, nullptr);
}

} // namespace herald::memory
