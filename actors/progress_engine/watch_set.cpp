#include "actors/progress_engine/watch_set.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <bit>

namespace herald::actors {
namespace {

using memory::checked;
using memory::descriptor;

/// Edges, because an event becomes mail that may wait a while, and a level would fire again and
/// again meanwhile. It also spares the bell and the timer a read.
constexpr std::uint32_t edges = EPOLLIN | EPOLLET;

constexpr watch_set::event own_event{~0U, -1};

descriptor new_epoll() {
  return descriptor(checked(::epoll_create1(EPOLL_CLOEXEC), "creating an epoll set"));
}

void control(const descriptor& set, int command, int fd, std::uint32_t events,
             watch_set::event tag = own_event) {
  epoll_event entry{.events = events, .data = {.u64 = std::bit_cast<std::uint64_t>(tag)}};
  checked(::epoll_ctl(set.get(), command, fd, &entry), "changing an epoll set");
}

timespec to_timespec(duration time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return {seconds.count(), std::chrono::nanoseconds(time - seconds).count()};
}

int whole_milliseconds(duration time) {
  const auto count = std::chrono::ceil<std::chrono::milliseconds>(time).count();
  return static_cast<int>(std::clamp<decltype(+count)>(count, 0, 1'000'000'000));
}

} // namespace

watch_set::watch_set()
    : main_(new_epoll()),
      bell_(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "creating an eventfd")),
      outer_(new_epoll()),
      timer_(checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "creating a timer")) {
  control(main_, EPOLL_CTL_ADD, bell_.get(), edges);
  control(outer_, EPOLL_CTL_ADD, timer_.get(), edges);
  control(outer_, EPOLL_CTL_ADD, main_.get(), EPOLLIN);
}

void watch_set::add(unsigned transport, int fd) const {
  control(main_, EPOLL_CTL_ADD, fd, edges, {transport, fd});
}

void watch_set::remove(int fd) const {
  control(main_, EPOLL_CTL_DEL, fd, 0);
}

void watch_set::ring() const {
  ::eventfd_write(bell_.get(), 1);
}

std::span<const watch_set::event> watch_set::collect(std::optional<duration> timeout) {
  std::array<epoll_event, std::tuple_size_v<decltype(events_)>> raw;
  // A signal ends the wait early, which every caller allows for.
  const int count = ::epoll_wait(main_.get(), raw.data(), static_cast<int>(raw.size()),
                                 timeout ? whole_milliseconds(*timeout) : -1);
  std::size_t kept = 0;
  for (const epoll_event& each : std::span(raw.data(), static_cast<unsigned>(std::max(count, 0)))) {
    const auto tag = std::bit_cast<event>(std::uint64_t{each.data.u64});
    if (tag.fd != own_event.fd) events_[kept++] = tag;
  }
  return {events_.data(), kept};
}

void watch_set::background_sleep() const {
  std::array<epoll_event, 2> raw;
  ::epoll_wait(outer_.get(), raw.data(), static_cast<int>(raw.size()), -1);
}

void watch_set::mute_background(bool muted) const {
  control(outer_, EPOLL_CTL_MOD, main_.get(), muted ? 0U : std::uint32_t{EPOLLIN});
}

void watch_set::wake_background_after(duration delay) const {
  // A time of zero would disarm the timer.
  const itimerspec once{.it_interval = {}, .it_value = to_timespec(std::max(delay, duration(1)))};
  ::timerfd_settime(timer_.get(), 0, &once, nullptr);
}

} // namespace herald::actors
