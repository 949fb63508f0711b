#pragma once

#include <chrono>

#include "memory/os/wakeups.hpp"
#include "transport/ofi/endpoint.hpp"

namespace herald::transport::ofi {

/// Decides when the endpoint is polled. Most providers do nothing between polls, not even serve a
/// peer's read.
///
/// A quiet endpoint is left to its wait object. Traffic makes it hot: spinners then poll it, and
/// the wait object is not watched, so that frames do not wake the runtime's thread too. While it is
/// hot a timer ticks, and lets that thread look. A tick with no traffic cools it. Where there is no
/// wait object, the ticks only slow down.
class watcher {
public:
  watcher(endpoint& home, host& owner);

  void note_traffic() {
    had_traffic_ = true;
    if (!is_hot_) heat();
  }

  /// Follows each poll.
  void note_poll(bool has_worked) {
    if (has_worked || polls_left_ != 0) settle(has_worked);
  }

  void arm(audience waiting);

  /// Returns false if the descriptor is not one of its own.
  bool on_readable(int fd);

private:
  void heat();
  void settle(bool has_worked);
  void look();
  void on_tick();
  void set_watched(bool watched);

  endpoint& home_;
  host& owner_;
  const memory::descriptor timer_ = memory::new_timer();
  std::chrono::nanoseconds pause_{}; ///< Until the next tick.
  unsigned polls_left_ = 0;          ///< They go on until the provider is ready to be waited for.
  bool is_hot_ = false;
  bool had_traffic_ = false;
  bool is_watched_ = false;
  bool sleeper_waits_ = false;
  bool is_just_armed_ = false;
};

} // namespace herald::transport::ofi
