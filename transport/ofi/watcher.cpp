#include "transport/ofi/watcher.hpp"

namespace herald::transport::ofi {
namespace {

/// The longest that a frame goes unseen because its reader has left Herald.
constexpr std::chrono::nanoseconds tick = std::chrono::milliseconds(2);

/// With no wait object, the pause between looks doubles from the first of these to the second.
constexpr std::chrono::nanoseconds first_pause = std::chrono::microseconds(250);
constexpr std::chrono::nanoseconds longest_pause = std::chrono::milliseconds(16);

/// A flood must not keep a caller from its own work. The next tick goes on with it.
constexpr unsigned polls_per_look = 16;

} // namespace

watcher::watcher(endpoint& home, host& owner) : home_(home), owner_(owner) {
  owner.watch(timer_.get());
}

void watcher::heat() {
  is_hot_ = true;
  owner_.set_polled(true);
  memory::set_timer(timer_, pause_ = home_.fd() >= 0 ? tick : first_pause);
}

/// A provider that never gets ready to be waited for keeps the endpoint hot.
void watcher::settle(bool has_worked) {
  const bool is_awaited = std::exchange(is_just_armed_, false) || sleeper_waits_;
  if (has_worked && !is_awaited) set_watched(false);
  if (!has_worked && (home_.fd() < 0 ? home_.transfers == 0 : home_.prepare_to_wait())) {
    polls_left_ = 0;
    return;
  }
  note_traffic();
  if (polls_left_ != 0 && --polls_left_ != 0) owner_.request_poll();
}

void watcher::arm(audience waiting) {
  sleeper_waits_ = waiting == audience::runtime;
  if (waiting == audience::nobody) return;
  is_just_armed_ = true;
  if (polls_left_ == 0) polls_left_ = polls_per_look; // The host arms again before each of those.
  set_watched(true);
}

void watcher::look() {
  polls_left_ = polls_per_look;
  owner_.request_poll();
}

bool watcher::on_readable(int fd) {
  if (fd == timer_.get()) {
    on_tick();
  } else if (fd == home_.fd()) {
    note_traffic();
  } else {
    return false;
  }
  look();
  return true;
}

void watcher::on_tick() {
  if (std::exchange(had_traffic_, false)) return heat();
  is_hot_ = false;
  if (home_.fd() < 0)
    return memory::set_timer(timer_, pause_ = std::min(2 * pause_, longest_pause));
  owner_.set_polled(false);
  set_watched(true);
}

void watcher::set_watched(bool watched) {
  if (home_.fd() < 0 || std::exchange(is_watched_, watched) == watched) return;
  watched ? owner_.watch(home_.fd()) : owner_.unwatch(home_.fd());
}

} // namespace herald::transport::ofi
