#include "actors/network/watch_set.hpp"

#include <algorithm>
#include <bit>

#include "memory/os/wakeups.hpp"

namespace herald::actors {
namespace {

using memory::descriptor;
using memory::new_timer;
using memory::set_timer;

/// Edges, because an event becomes mail that may wait a while, and a level would fire again and
/// again meanwhile. It also spares the bell and the timer a read.
constexpr std::uint32_t edges = EPOLLIN | EPOLLET;

constexpr watch_set::event own_event{~0U, -1};

void control(const descriptor& set, int command, int fd, std::uint32_t events,
             watch_set::event tag = own_event) {
  memory::change_epoll(set, command, fd, events, std::bit_cast<std::uint64_t>(tag));
}

int whole_milliseconds(duration time) {
  const auto count = std::chrono::ceil<std::chrono::milliseconds>(time).count();
  return static_cast<int>(std::clamp<decltype(+count)>(count, 0, 1'000'000'000));
}

} // namespace

watch_set::watch_set(const descriptor& alarm_timer)
    : main_(memory::new_epoll()),
      bell_(memory::new_bell()),
      loop_bell_(memory::new_bell()),
      outer_(memory::new_epoll()),
      timer_(new_timer()) {
  add(alarm, alarm_timer.get());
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

void watch_set::report_room(unsigned transport, int fd, bool wanted) const {
  control(main_, EPOLL_CTL_MOD, fd, wanted ? edges | EPOLLOUT : edges, {transport, fd});
}

void watch_set::ring() const {
  memory::ring(bell_);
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
  set_timer(timer_, delay);
}

} // namespace herald::actors
